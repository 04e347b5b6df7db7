/* Finds LAPACK. */
#include "ops/lapack.h"

#include "support/error.h"
#include "support/integers.h"
#include "support/lock.h"
#include "support/settings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { DTYPE_COUNT = LT_COMPLEX128 - LT_FLOAT32 + 1, SYMBOL_CAPACITY = 64 };

static const struct {
  size_t offset;
  const char *real, *complex;
} routines[] = {
    {offsetof(Lapack, getrf), "getrf_work", "getrf_work"},
    {offsetof(Lapack, getrf2), "getrf2_work", "getrf2_work"},
    {offsetof(Lapack, getrs), "getrs_work", "getrs_work"},
    {offsetof(Lapack, gesv), "gesv_work", "gesv_work"},
    {offsetof(Lapack, potrf), "potrf_work", "potrf_work"},
    {offsetof(Lapack, geqrf), "geqrf_work", "geqrf_work"},
    {offsetof(Lapack, orgqr), "orgqr_work", "ungqr_work"},
    {offsetof(Lapack, geqrt), "geqrt_work", "geqrt_work"},
    {offsetof(Lapack, gemqrt), "gemqrt_work", "gemqrt_work"},
    {offsetof(Lapack, sbev), "sbev", "hbev"},
    {offsetof(Lapack, syevd), "syevd", "heevd"},
    {offsetof(Lapack, gesdd), "gesdd", "gesdd"},
    {offsetof(Lapack, geev), "geev", "geev"},
};

static bool bind(void *library, const char *prefix, Lapack *tables) {
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    for (size_t i = 0; i < COUNT_OF(routines); i++) {
      char symbol[SYMBOL_CAPACITY];
      snprintf(symbol, sizeof symbol, "%sLAPACKE_%c%s", prefix, "sdcz"[dtype],
               LT_FLOAT32 + dtype < LT_COMPLEX64 ? routines[i].real : routines[i].complex);
      void *address = dlsym(library, symbol);
      if (!address) return false;
      memcpy((char *)&tables[dtype] + routines[i].offset, &address, sizeof address);
    }
  return true;
}

/* The OpenBLAS that SciPy publishes for pip has a prefix on its symbols. */
static bool open_library(const char *name, Lapack *tables) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  return library && (bind(library, "", tables) || bind(library, "scipy_", tables));
}

static bool find(Lapack *tables) {
  char path[SETTING_CAPACITY];
  bool is_named = settings_text(SETTING_LAPACK, path);
  if (is_named
          ? open_library(path, tables)
          : open_library("liblapacke.so.3", tables) || open_library("libopenblas.so.0", tables))
    return true;
  const char *reason = dlerror();
  if (is_named)
    error_set(LT_ERROR_UNSUPPORTED, "LT_LAPACK is no library with LAPACKE: %s", reason);
  else
    error_set(
        LT_ERROR_UNSUPPORTED,
        "it needs LAPACK: run \"apt install liblapacke libopenblas0-pthread\" or \"pip install "
        "scipy-openblas32\", or set LT_LAPACK to a library with LAPACKE and 32-bit integers");
  return false;
}

const Lapack *lapack_get(lt_dtype dtype) {
  static Lock lock;
  static Lapack tables[DTYPE_COUNT];
  static atomic_bool is_open;
  Lapack found[DTYPE_COUNT];
  if (!is_open) {
    if (!find(found)) return NULL;
    lock_acquire(&lock);
    if (!is_open) memcpy(tables, found, sizeof tables);
    is_open = true;
    lock_release(&lock);
  }
  return &tables[dtype - LT_FLOAT32];
}
