# The bundled Level Zero driver.
