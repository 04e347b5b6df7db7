/* Finds a function among the driver's own and its libraries', never among the host's. */
#include "driver/cpu/imports.h"

#include "support/integers.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* The C compiler's support library converts half floats where the processor cannot. */
void extend_half(void) __asm__("__extendhfsf2");
void truncate_float(void) __asm__("__truncsfhf2");
void truncate_double(void) __asm__("__truncdfhf2");

static double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

static float log_gamma_single(float x) {
  return (float)log_gamma(x);
}

static const struct {
  const char *name;
  void *address;
} own_functions[] = {
    {"__extendhfsf2", (void *)extend_half},    {"__truncsfhf2", (void *)truncate_float},
    {"__truncdfhf2", (void *)truncate_double}, {"lt_lgamma", (void *)log_gamma},
    {"lt_lgammaf", (void *)log_gamma_single},
};

void *cpu_import_find(const char *name) {
  static void *_Atomic driver;
  for (size_t i = 0; i < COUNT_OF(own_functions); i++)
    if (strcmp(own_functions[i].name, name) == 0) return own_functions[i].address;
  Dl_info self;
  if (!driver && dladdr(own_functions, &self))
    driver = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  return dlsym(driver, name);
}
