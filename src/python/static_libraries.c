// Lets the self-contained wheel link Debian's static HDF5 and libtiff into its shared library.

#include <stdio.h>

// The archives were compiled for programs, and so take the standard streams to be variables of their own module.
// The linker's --wrap makes them use these copies.
extern FILE* __real_stdout;
extern FILE* __real_stderr;
FILE* __wrap_stdout;
FILE* __wrap_stderr;

__attribute__((constructor(101))) static void copy_standard_streams(void) {
  __wrap_stdout = __real_stdout;
  __wrap_stderr = __real_stderr;
}

// This takes the place of libtiff's JBIG codec, whose library is under the GPL. It reports failure. JBIG holds only
// images of one bit per pixel, which ctrecon does not read.
int TIFFInitJBIG(void* file, int scheme) { return 0; }
