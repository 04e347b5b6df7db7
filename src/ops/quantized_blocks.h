/* Quantised weights from the blocks in which GGUF files hold them. */
#pragma once

#include <lazytensor.h>

typedef enum BlockType {
  BLOCK_Q4_0,
  BLOCK_Q4_1,
  BLOCK_Q5_0,
  BLOCK_Q5_1,
  BLOCK_Q8_0,
  BLOCK_Q4_K,
  BLOCK_Q5_K,
  BLOCK_Q6_K,
  BLOCK_TYPE_COUNT
} BlockType;

/* Told, after each band of rows, how many bytes of the blocks are no longer needed. */
typedef struct BlockProgress {
  void (*report)(struct BlockProgress *progress, int64_t bytes);
} BlockProgress;

/* Repacks the blocks, which need no alignment and are not used afterwards. The last extent is a
 * multiple of the block's elements. NULL on failure. */
lt_quantized *quantized_from_blocks(BlockType type, const void *blocks, const int64_t *shape,
                                    int rank, lt_device *device, BlockProgress *progress);
