/* Keeps exit() from destroying a vendor's driver while another thread is loading it. */
#pragma once

#include <stdbool.h>

/* False if another thread is ending the process. Otherwise exit() waits for exit_gate_leave, though
 * only for a few seconds. One thread at a time may be inside. */
bool exit_gate_enter(void);
void exit_gate_leave(void);
