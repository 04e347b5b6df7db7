/* Finds drivers and lists their devices. The caller serialises these calls. */
#pragma once

#include "runtime/device_state.h"
#include "support/text.h"

/* Asks the official loader, once. It cannot fail: what goes wrong becomes a note. */
void discovery_ask_loader(void);

/* Makes sure of the bundled driver's CPU, and of its devices of the hidden `kind`, if not NULL.
 * It gives LT_ERROR_ARGUMENT, with the driver's reason, if there are none of that kind. */
lt_status discovery_ask_bundled(const char *kind);

/* Keeps the thread's error as the reason why `subject` is not used. */
void discovery_pass_over(const char *subject);

/* The notes, from the oldest; NULL past the last. They never change, and need no lock. */
const char *discovery_note(size_t index);

/* NULL until it is found. */
const Driver *discovery_bundled_driver(void);
