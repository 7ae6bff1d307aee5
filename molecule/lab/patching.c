/* One thread runs a function while another rewrites it, as Linux does to its own code.
 * Prints how many patches took effect, and fails at the first that does not. x86-64 only. */
#include <cpuid.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { RUN_SECONDS = 20, PATIENCE_SECONDS = 10, INTERIM = 255 };

static const unsigned char RETURN_ZERO[] = {0xb8, 0, 0, 0, 0, 0xc3}; /* mov $0, %eax; ret */
static volatile unsigned char *code;
static volatile int returned;

static void *call_for_ever(void *unused) {
    for (;;) {
        __get_cpuid_max(0, NULL); /* serialises, as x86 asks of a CPU that runs patched code */
        returned = ((int (*)(void))code)();
        __builtin_ia32_pause();
    }
    return unused;
}

int main(void) {
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy((void *)code, RETURN_ZERO, sizeof RETURN_ZERO);
    pthread_t caller;
    pthread_create(&caller, NULL, call_for_ever, NULL);
    long patches = 0;
    for (time_t end = time(NULL) + RUN_SECONDS; time(NULL) < end; patches++) {
        int wanted = 1 + patches % 200;
        code[1] = INTERIM;
        for (volatile int delay = patches * 7 % 3000; delay > 0; delay--) {
        }
        code[1] = wanted;
        for (time_t limit = time(NULL) + PATIENCE_SECONDS; returned != wanted; __builtin_ia32_pause()) {
            if (time(NULL) > limit) {
                printf("after %ld patches the other CPU still runs the old code\n", patches);
                return 1;
            }
        }
    }
    printf("%ld\n", patches);
    return 0;
}
