/* Gradient rules of composite ops, and host steps.
 *
 * Every op has the gradient of its primitives. A lowering attaches a rule where that would be
 * unstable, slow or large, or would break a tie unlike PyTorch. The rule is written with ops, so it
 * can be differentiated in turn. See lt_gradient_rule; an op's frame is open around it. */
#pragma once

#include "graph/tape.h"
#include "ops/formula.h"

/* The head of an lt_gradient_rule. */
#define GRADIENT_RULE(name)                                                                        \
  lt_status name(__attribute__((unused)) void *context,                                            \
                 __attribute__((unused)) lt_tensor *const *values, lt_tensor *const *cotangents,   \
                 lt_tensor **gradients)

typedef struct Rule {
  lt_gradient_rule pull;
  const void *settings; /* a copy of them is the rule's context */
  size_t settings_bytes;
  /* A view of the result can be folded past a rule, and then has the gradient of the primitives.
   * Where that would be wrong, this makes the result a copy that no fold looks through. */
  bool is_firm;
  bool keeps_result; /* see Call */
} Rule;

#define RULE_WITH(pull, settings) ((Rule){pull, &(settings), sizeof(settings)})

/* A list of tensors and its count. */
#define TENSORS(...)                                                                               \
  (lt_tensor *[]){__VA_ARGS__}, sizeof((lt_tensor *[]){__VA_ARGS__}) / sizeof(lt_tensor *)

/* Returns `result`, or a copy, with the rule attached; it passes NULL on. `values` are the inputs,
 * which may be NULL if optional, and then what the rule wants saved. Unless the rule is firm, this
 * changes no graph, and the result must be new and depend on nothing that varies but the inputs. */
lt_tensor *rule_attach(lt_tensor *result, Rule rule, size_t input_count, lt_tensor *const *values,
                       size_t count);

/* The gradient of an elementwise y = f(x), from that of y. */
typedef struct SlopePoint {
  lt_tensor *cotangent, *x, *y;
  double parameter;
} SlopePoint;

typedef lt_tensor *Slope(SlopePoint at);

lt_tensor *rule_attach_slope(lt_tensor *y, lt_tensor *x, Slope *slope, double parameter);

/* For a new value whose gradient would only cancel, as the peak that is taken from an exponent. */
lt_tensor *rule_hold_constant(lt_tensor *result);

/* Replaces the outputs of `values`, which has a tensor for each port, with copies whose only
 * gradient is that of the call. */
lt_status rule_enclose(Call *call, lt_tensor **values);

/* Runs a host step, or captures it. The outputs of `values` give dtypes and shapes, and are
 * replaced. */
lt_status rule_run_step(Call *call, lt_tensor **values);

/* The status of a rule that has set `count` gradients, none of which should be NULL. */
lt_status rule_status(lt_tensor *const *gradients, size_t count);

/* The derivative of an elementary function, real or complex, at `x`, where its value is `y`. */
lt_tensor *rule_derivative(MathFunction function, lt_tensor *x, lt_tensor *y);
