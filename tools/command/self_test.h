/* Checks a device's results against plain C. */
#pragma once

#include <lazytensor.h>

/* Prints a line for each check, and returns whether all of them passed. */
bool self_test_run(lt_device *device);
