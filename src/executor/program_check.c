/* Whether a program fits some arguments. */
#include "executor/program.h"

#include "graph/shape.h"
#include "support/error.h"

#include <string.h>

static lt_status mismatch(int32_t argument, const char *reason) {
  return error_set(LT_ERROR_MISMATCH, "argument %d %s", argument, reason);
}

/* By bits, so that NaN matches itself and the two zeros differ. */
static bool same_bits(double a, double b) {
  uint64_t bits[2];
  memcpy(&bits[0], &a, sizeof a);
  memcpy(&bits[1], &b, sizeof b);
  return bits[0] == bits[1];
}

static bool same_scalar(const Scalar *a, const Scalar *b) {
  return a->integer == b->integer && same_bits(a->real, b->real) &&
         same_bits(a->imaginary, b->imaginary);
}

static lt_status check_form(const Form *form, const lt_tensor *tensor, int32_t index) {
  const Layout *was = &form->layout, *is = &tensor->layout;
  if (tensor->dtype != form->dtype || !shape_equal(was->shape, was->rank, is->shape, is->rank))
    return error_set(LT_ERROR_MISMATCH, "argument %d was %s %s, is now %s %s", index,
                     dtype_name(form->dtype), shape_text(was->shape, was->rank).text,
                     dtype_name(tensor->dtype), shape_text(is->shape, is->rank).text);
  if (tensor->device != form->device)
    return mismatch(index, form->device && tensor->device ? "is on another device"
                                                          : "is a weak scalar, or was one");
  if (!tensor->device && !same_scalar(&form->scalar, &tensor->scalar))
    return mismatch(index, "is a weak scalar with another value");
  return LT_OK;
}

static bool same_place(const Layout *a, const Layout *b) {
  for (int axis = 0; axis < a->rank; axis++)
    if (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]) return false;
  return a->offset == b->offset;
}

static lt_status check_place(const lt_program *program, lt_tensor *const *arguments,
                             int32_t index) {
  const Parameter *parameter = &program->parameters[index];
  const Source *source = &program->sources[parameter->source];
  const lt_tensor *tensor = arguments[index];
  if (source->is_plain) {
    bool needs_order = source->is_viewed || source->written >= 0;
    if (needs_order && !layout_is_contiguous(&tensor->layout))
      return mismatch(index, "is no longer contiguous");
    return LT_OK;
  }
  if (capture_redirect(thread_current, tensor->storage) != program_storage(source, arguments))
    return mismatch(index, "no longer shares the storage that it did");
  if (tensor->storage->node->size != source->size ||
      !same_place(&parameter->form.layout, &tensor->layout))
    return mismatch(index, "has another layout");
  return LT_OK;
}

/* A storage that is written must be one source only. The caller has the right to write to it, so
 * nobody else looks at its mark. */
static lt_status check_aliases(const lt_program *program, lt_tensor *const *arguments) {
  const Source *sources = program->sources, *end = sources + program->source_count;
  for (const Source *source = sources; source < end; source++)
    if (source->written >= 0) program_storage(source, arguments)->mark = source;
  bool is_aliased = false;
  for (const Source *source = sources; source < end; source++) {
    const void *mark = program_storage(source, arguments)->mark;
    is_aliased |= mark && mark != source;
  }
  for (const Source *source = sources; source < end; source++)
    if (source->written >= 0) program_storage(source, arguments)->mark = NULL;
  if (!is_aliased) return LT_OK;
  return error_set(LT_ERROR_MISMATCH,
                   "a tensor that the program writes to now shares storage with another");
}

lt_status program_check(const lt_program *program, lt_tensor *const *arguments) {
  for (int32_t i = 0; i < program->parameter_count; i++)
    if (check_form(&program->parameters[i].form, arguments[i], i) != LT_OK)
      return LT_ERROR_MISMATCH;
  for (int32_t i = 0; thread_current->capture && i < program->source_count; i++)
    if (!program_storage(&program->sources[i], arguments)) return error_status();
  for (int32_t i = 0; i < program->parameter_count; i++)
    if (program->parameters[i].source >= 0 && check_place(program, arguments, i) != LT_OK)
      return LT_ERROR_MISMATCH;
  for (const Source *source = program->sources; source < program->sources + program->source_count;
       source++)
    if (source->held && source->held->resizes != source->resizes)
      return error_set(LT_ERROR_MISMATCH, "a tensor that the program holds has been resized");
  return check_aliases(program, arguments);
}
