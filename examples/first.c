/* Computes tanh(x @ x + 1) for a small matrix, and shows how an error arrives. */
#include <lazytensor.h>
#include <stdio.h>

int main(void) {
  const float values[2][2] = {{0.1f, 0.2f}, {0.3f, 0.4f}};
  float result[2][2];

  /* The scope releases every tensor made inside it, so calls can nest. */
  lt_scope_begin();
  lt_tensor *x = lt_from_host(values, LT_FLOAT32, (int64_t[]){2, 2}, 2, NULL);
  lt_tensor *y = lt_tanh(lt_add(lt_matmul(x, x), lt_scalar_f64(1)));

  /* Nothing has run yet. Reading y compiles and runs it, and reports any error above. */
  lt_status status = lt_to_host(y, result, sizeof result);
  if (status == LT_OK)
    printf("%.4f %.4f\n%.4f %.4f\n", result[0][0], result[0][1], result[1][0], result[1][1]);
  else
    printf("failed: %s\n", lt_last_error());

  if (!lt_add(x, lt_ones((int64_t[]){3}, 1, LT_FLOAT32, NULL)))
    printf("as expected, %s\n", lt_last_error());
  lt_scope_end();
  return status != LT_OK;
}
