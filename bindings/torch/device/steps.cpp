// Counts the steps that have ended, and ends those that the loop leaves open.
#include "device/steps.h"

#include "device/storage.h"

namespace lt {
namespace {

int64_t steps_ended = 0;
bool optimizer_has_stepped = false;

void end_step_unasked() {
  try {
    end_step();
  } catch (const Failure &) { // NOLINT(bugprone-empty-catch): the reads that it concerns report it
  }
}

} // namespace

void end_step() {
  steps_ended++;
  optimizer_has_stepped = false;
  start_all();
}

void end_step_before_read() {
  if (optimizer_has_stepped) end_step_unasked();
}

int64_t note_optimizer_step(int64_t last_note) {
  optimizer_has_stepped = true;
  if (last_note == steps_ended) end_step_unasked();
  return steps_ended;
}

} // namespace lt
