/* Which GPU schedules a graph gets, and that their launches keep to the device's limits. */
#include "tests/gpu/machine.h"

TEST_EACH(each_problem_gets_the_schedules_meant_for_it, PROBLEM_COUNT) {
  Problem *problem = problem_make(_i);
  Target target = machine_target();
  Plan plan = machine_plan(problem, &target);
  Text names = {0};
  for (int32_t i = 0; i < plan.launch_count; i++)
    text_printf(&names, "%s%s", i ? " " : "", kernel_name(plan.launches[i].kernel));
  ck_assert_str_eq(text_string(&names), problem->schedules);
  text_free(&names);
  plan_free(&plan);
  problem_free(problem);
}

TEST_EACH(launches_keep_to_the_limits_on_groups, PROBLEM_COUNT) {
  Problem *problem = problem_make(_i);
  Target target = machine_target();
  target.max_group_size = 48;
  Plan plan = machine_plan(problem, &target);
  for (const Launch *launch = plan.launches; launch < plan.launches + plan.launch_count; launch++) {
    ck_assert_int_le(launch->group_size[0] * launch->group_size[1] * launch->group_size[2], 48);
    for (int axis = 0; axis < 3; axis++)
      ck_assert_int_le(launch->group_count[axis], target.max_group_count[axis]);
  }
  plan_free(&plan);
  problem_free(problem);
}
