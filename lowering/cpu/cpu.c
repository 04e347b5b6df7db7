/* Picks the CPU schedule for each kind of fusion. */
#include "lowering/cpu/cpu.h"

void cpu_schedule(Planner *planner, const Fusion *fusion) {
  cpu_schedule_loops(planner, fusion);
}
