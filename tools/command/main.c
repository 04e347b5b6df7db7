/* The lazytensor command: devices, the disk cache, a self-test and saved programs. */
#include "programs.h"
#include "self_test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: lazytensor COMMAND\n"
    "\n"
    "  devices             list the devices, and why any driver was passed over\n"
    "  cache               show the disk cache's folder and size\n"
    "  cache clear         delete the compiled kernels in it\n"
    "  self-test [DEVICE]  compile, run and check a few kernels, on every device by default\n"
    "  version             print the library's version\n"
    "  describe FILE       list the programs or the weights in a file\n"
    "  run FILE            run a saved program once, and summarise its results\n"
    "  time FILE           time its loading, its first run and its later runs\n"
    "\n"
    "run and time take:\n"
    "  --program NAME      the program; by default the file's first\n"
    "  --arguments FILE    safetensors with tensors named 0, 1, ...; by default all are ones\n"
    "  --results FILE      save the results in the same way\n"
    "  --no-native-code    compile, and run none of the file's own kernels\n";

static int fail(void) {
  fprintf(stderr, "lazytensor: %s\n", lt_last_error());
  return EXIT_FAILURE;
}

static int print_report(lt_report_kind kind) {
  static char text[1 << 16];
  if (lt_report(kind, text, sizeof text, NULL) != LT_OK) return fail();
  fputs(text, stdout);
  return EXIT_SUCCESS;
}

static int list_devices(void) {
  int code = print_report(LT_REPORT_DEVICES);
  return lt_device_get(NULL) ? code : EXIT_FAILURE;
}

static int clear_cache(void) {
  return lt_cache_clear() == LT_OK ? print_report(LT_REPORT_CACHE) : fail();
}

static int self_test(const char *name) {
  /* The compiler is under test too. */
  lt_device *device = lt_setting_set("LT_CACHE_DIR", "off") == LT_OK ? lt_device_get(name) : NULL;
  if (!device) return fail();
  bool passed = !name || self_test_run(device);
  for (size_t i = 0; !name && (device = lt_device_at(i)); i++)
    passed &= self_test_run(device);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool is(const char *word, const char *expected) {
  return word && strcmp(word, expected) == 0;
}

static int run(const char *command, const char *argument) {
  if (is(command, "devices") && !argument) return list_devices();
  if (is(command, "cache") && !argument) return print_report(LT_REPORT_CACHE);
  if (is(command, "cache") && is(argument, "clear")) return clear_cache();
  if (is(command, "self-test") && !(argument && argument[0] == '-')) return self_test(argument);
  if ((is(command, "version") || is(command, "--version")) && !argument) {
    printf("lazytensor %s\n", lt_version());
    return EXIT_SUCCESS;
  }
  bool wants_help =
      is(command, "help") || is(command, "--help") || is(command, "-h") || is(argument, "--help");
  fputs(usage, wants_help ? stdout : stderr);
  return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
}

/* Takes the words that follow the command. */
static bool parse_program_options(char **word, ProgramOptions *options) {
  for (; *word; word++) {
    const char **value = is(*word, "--program")     ? &options->name
                         : is(*word, "--arguments") ? &options->arguments
                         : is(*word, "--results")   ? &options->results
                                                    : NULL;
    if (value && word[1])
      *value = *++word;
    else if (is(*word, "--no-native-code"))
      options->refuses_native_code = true;
    else if (**word != '-' && !options->path)
      options->path = *word;
    else
      return false;
  }
  return options->path;
}

static int dispatch(int count, char **words) {
  ProgramOptions options = {.is_timed = count > 1 && is(words[1], "time")};
  if (count == 3 && is(words[1], "describe") && words[2][0] != '-')
    return programs_describe(words[2]) ? EXIT_SUCCESS : fail();
  if (count > 2 && (options.is_timed || is(words[1], "run")) &&
      parse_program_options(words + 2, &options))
    return programs_run(&options) ? EXIT_SUCCESS : lt_last_status() ? fail() : EXIT_FAILURE;
  return count == 2 || count == 3 ? run(words[1], words[2]) : run(NULL, NULL);
}

int main(int count, char **words) {
  int code = dispatch(count, words);
  if (fflush(stdout) == 0 && !ferror(stdout)) return code;
  perror("lazytensor: cannot write the output");
  return EXIT_FAILURE;
}
