// g++ turns a short copy or fill into plain instructions, and checks none of them. Under another
// name each stays a call, which `announce.c` gets.
extern "C" {
void *episodes_move(void *, const void *, __SIZE_TYPE__, __SIZE_TYPE__ = 0) throw() __asm__("memmove");
void *episodes_fill(void *, int, __SIZE_TYPE__, __SIZE_TYPE__ = 0) throw() __asm__("memset");
}
#define __builtin_memcpy episodes_move
#define __builtin_memmove episodes_move
#define __builtin_memset episodes_fill
#define __builtin___memcpy_chk episodes_move
#define __builtin___memmove_chk episodes_move
#define __builtin___memset_chk episodes_fill
