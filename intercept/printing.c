/* Rust can define no variadic function, so the forms of printf start here. */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int provscope_descriptor(FILE *stream);
bool provscope_is_printing(void *caller, int descriptor);
void provscope_print(void *caller, int descriptor, const char *text, size_t len);
int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments);
int __vdprintf_chk(int descriptor, int flag, const char *format, va_list arguments);
int __vsnprintf_chk(char *to, size_t most, int flag, size_t room, const char *format, va_list arguments);

/* Formats the text here, so that the run gets it, and gives it to the stream or else the descriptor.
 * False if the C library is still to print it. */
bool provscope_format(void *caller, FILE *stream, int descriptor, int flag, const char *format,
                      va_list arguments, int *result) {
  if (stream) descriptor = provscope_descriptor(stream);
  if (!format || !provscope_is_printing(caller, descriptor)) return false;
  int saved = errno;
  char room[1024], *text = room;
  va_list first, second;
  va_copy(first, arguments);
  va_copy(second, arguments);
  int len = __vsnprintf_chk(room, sizeof room, flag, sizeof room, format, first);
  if (len >= (int)sizeof room && (text = malloc(len + 1u))) len = vsnprintf(text, len + 1u, format, second);
  va_end(first);
  va_end(second);
  errno = saved;
  bool is_done = len >= 0 && text && stream;
  if (len > 0 && text) provscope_print(caller, descriptor, text, len);
  if (is_done) *result = fwrite(text, 1, len, stream) == (size_t)len ? len : -1;
  if (text != room) free(text);
  return is_done;
}

#define PRINT(stream, descriptor, flag, call)                                                        \
  int result;                                                                                        \
  va_list arguments;                                                                                 \
  va_start(arguments, format);                                                                       \
  if (!provscope_format(__builtin_return_address(0), stream, descriptor, flag, format, arguments, &result)) \
    result = call;                                                                                   \
  va_end(arguments);                                                                                 \
  return result;

int provscope_printf(const char *format, ...) { PRINT(stdout, -1, 0, vfprintf(stdout, format, arguments)) }

int provscope_fprintf(FILE *stream, const char *format, ...) {
  PRINT(stream, -1, 0, vfprintf(stream, format, arguments))
}

int provscope_dprintf(int to, const char *format, ...) { PRINT(NULL, to, 0, vdprintf(to, format, arguments)) }

int provscope_printf_chk(int flag, const char *format, ...) {
  PRINT(stdout, -1, flag, __vfprintf_chk(stdout, flag, format, arguments))
}

int provscope_fprintf_chk(FILE *stream, int flag, const char *format, ...) {
  PRINT(stream, -1, flag, __vfprintf_chk(stream, flag, format, arguments))
}

int provscope_dprintf_chk(int to, int flag, const char *format, ...) {
  PRINT(NULL, to, flag, __vdprintf_chk(to, flag, format, arguments))
}
