/* Threefry-2x32 with 20 rounds (Salmon et al., SC 2011). It maps a 64-bit key and counter to 64
 * bits with only 32-bit adds, rotations and xors, which every vector unit and GPU has. The low half
 * of each uint64 is word 0. */
#include "lowering/arithmetic/internal.h"

enum { ROUNDS = 20, ROUNDS_PER_KEY = 4, KEY_PARITY = 0x1bd11bda };

static const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};

static Value word(LoopBuilder *b, Value pair, int index) {
  return loop_convert(b, loop_shift_right(b, pair, loop_int(32 * index)), TYPE_U32);
}

static Value rotate_left(LoopBuilder *b, Value x, int count) {
  return loop_or(b, loop_shift_left(b, x, loop_int(count)),
                 loop_shift_right(b, x, loop_int(32 - count)));
}

Value random_bits(LoopBuilder *b, Value key, Value counter) {
  Value keys[3] = {word(b, key, 0), word(b, key, 1)};
  keys[2] = loop_xor(b, loop_xor(b, keys[0], keys[1]), loop_int(KEY_PARITY));
  Value x = loop_add(b, word(b, counter, 0), keys[0]);
  Value y = loop_add(b, word(b, counter, 1), keys[1]);
  for (int round = 1; round <= ROUNDS; round++) {
    x = loop_add(b, x, y);
    y = loop_xor(b, rotate_left(b, y, rotations[(round - 1) % 8]), x);
    if (round % ROUNDS_PER_KEY) continue;
    int injection = round / ROUNDS_PER_KEY;
    x = loop_add(b, x, keys[injection % 3]);
    y = loop_add(b, y, loop_add(b, keys[(injection + 1) % 3], loop_int(injection)));
  }
  Value high = loop_shift_left(b, loop_convert(b, y, TYPE_U64), loop_int(32));
  return loop_or(b, loop_convert(b, x, TYPE_U64), high);
}
