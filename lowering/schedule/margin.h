/* Margins: what is left of a filled buffer around the box that an update writes, as in padding.
 *
 * The box is made of runs of elements. Each task of the launch that writes it also fills its share
 * of the gaps between those runs, so padding needs no launch and no pass of its own. It takes a
 * target whose work-groups are tasks on vectors. */
#pragma once

#include "lowering/schedule/body.h"

/* Whether the box of this update has few enough axes, and long enough runs. */
bool margin_suits(const Planner *planner, int32_t update);

/* Has the plan's last launch fill the margin of an update of a fill. */
void margin_add(Planner *planner, int32_t update);

/* Declares the margin's arguments, which follow all the others, and fills the task's share. */
void margin_emit(const Body *body);
