/* Tries a few greedy rules, and takes the order with the fewest multiplications. */
#include "ops/einsum_order.h"

#include <math.h>
#include <string.h>

typedef enum Rule { RULE_AS_WRITTEN, RULE_SHRINKS_MOST, RULE_COSTS_LEAST, RULE_COUNT } Rule;

/* A near tie goes to the earlier rule, so that like shapes share kernels. */
static const double CLEAR_GAIN = 0.75;

typedef struct Network {
  const int64_t *extents;
  int count;
  bool is_spent[EINSUM_MAX_OPERANDS];
  bool has[EINSUM_MAX_OPERANDS][EINSUM_LABEL_COUNT];
  int holders[EINSUM_LABEL_COUNT]; /* the operands that have the label, and the result if it does */
} Network;

static Network network_of(const EinsumEquation *equation, int count, const int64_t *extents) {
  Network network = {extents, count};
  for (int axis = 0; axis < equation->result.rank; axis++)
    network.holders[equation->result.labels[axis]]++;
  for (int i = 0; i < count; i++)
    for (int axis = 0; axis < equation->operands[i].rank; axis++) {
      uint8_t label = equation->operands[i].labels[axis];
      network.holders[label] += !network.has[i][label];
      network.has[i][label] = true;
    }
  /* An operand sums away its private labels before any product. */
  for (int i = 0; i < count; i++)
    for (int label = 0; label < EINSUM_LABEL_COUNT; label++)
      network.has[i][label] &= network.holders[label] > 1;
  return network;
}

static int holders_in(const Network *network, EinsumPair pair, int label) {
  return network->has[pair.first][label] + network->has[pair.second][label];
}

typedef struct Weight {
  double multiplications; /* infinite for a product that may have too many axes */
  double growth;          /* the elements of the product, less those of its operands */
} Weight;

static Weight weigh(const Network *network, EinsumPair pair) {
  double multiplications = 1, first = 1, second = 1, product = 1;
  int rank = 0;
  for (int label = 0; label < EINSUM_LABEL_COUNT; label++) {
    int holders = holders_in(network, pair, label);
    if (!holders) continue;
    double extent = (double)network->extents[label];
    rank++;
    multiplications *= extent;
    if (network->has[pair.first][label]) first *= extent;
    if (network->has[pair.second][label]) second *= extent;
    if (network->holders[label] > holders) product *= extent;
  }
  if (rank >= LT_MAX_RANK) return (Weight){INFINITY, INFINITY};
  return (Weight){multiplications, product - first - second};
}

static EinsumPair choose_pair(const Network *network, Rule rule) {
  EinsumPair best = {0};
  double lowest = INFINITY;
  for (EinsumPair pair = {0}; pair.first < network->count; pair.first++)
    for (pair.second = pair.first + 1; pair.second < network->count; pair.second++) {
      if (network->is_spent[pair.first] || network->is_spent[pair.second]) continue;
      if (rule == RULE_AS_WRITTEN) return pair;
      Weight weight = weigh(network, pair);
      double score = rule == RULE_SHRINKS_MOST ? weight.growth : weight.multiplications;
      if (best.second && !(score < lowest)) continue;
      best = pair;
      lowest = score;
    }
  return best;
}

static void merge(Network *network, EinsumPair pair) {
  for (int label = 0; label < EINSUM_LABEL_COUNT; label++) {
    int holders = holders_in(network, pair, label);
    bool is_kept = holders && network->holders[label] > holders;
    network->holders[label] += is_kept - holders;
    network->has[pair.first][label] = is_kept;
  }
  network->is_spent[pair.second] = true;
}

/* Returns the multiplications. */
static double follow(Rule rule, Network network, EinsumPair *pairs) {
  double multiplications = 0;
  for (int i = 0; i + 1 < network.count; i++) {
    pairs[i] = choose_pair(&network, rule);
    multiplications += weigh(&network, pairs[i]).multiplications;
    merge(&network, pairs[i]);
  }
  return multiplications;
}

void einsum_order(const EinsumEquation *equation, int count, const int64_t *extents,
                  EinsumPair *pairs) {
  pairs[0] = (EinsumPair){0, 1};
  if (count <= 2) return;
  Network network = network_of(equation, count, extents);
  double fewest = follow(RULE_AS_WRITTEN, network, pairs);
  for (Rule rule = RULE_AS_WRITTEN + 1; rule < RULE_COUNT; rule++) {
    EinsumPair tried[EINSUM_MAX_OPERANDS];
    double multiplications = follow(rule, network, tried);
    if (!(multiplications < CLEAR_GAIN * fewest)) continue;
    memcpy(pairs, tried, (size_t)(count - 1) * sizeof *pairs);
    fewest = multiplications;
  }
}
