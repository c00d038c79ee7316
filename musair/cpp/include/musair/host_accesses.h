/* Sends host code's calls of the C library through libmusart, which checks the memory they touch.
   An alias in the assembler also catches the calls that the compiler makes up. */
__asm__(".weakref memcpy, __tsan_memcpy\n"
        ".weakref memmove, __tsan_memmove\n"
        ".weakref memset, __tsan_memset\n"
        ".weakref memcmp, __musart_memcmp\n"
        ".weakref bcmp, __musart_memcmp\n"
        ".weakref fread, __musart_fread\n"
        ".weakref fwrite, __musart_fwrite");
