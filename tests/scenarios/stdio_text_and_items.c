// Writes text with fprintf and fputs and reads it with fgets; then asks fread for too many items.
// build: cc -O2 -U_FORTIFY_SOURCE -fno-builtin {src} -o {exe}
// run: {exe}
// exit: 0
// expect: stdio open lines.txt calls=2
// expect: stdio write lines.txt calls=200 bytes=1500
// expect: stdio read lines.txt calls=200 bytes=1500
// expect: stdio close lines.txt calls=2
// expect: stdio write items.dat calls=1 bytes=400
// expect: stdio read items.dat calls=1 bytes=400
#include "check.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    FILE *text = fopen("lines.txt", "w");
    CHECK(text != NULL);
    for (int i = 0; i < 100; i++) {
        CHECK(fprintf(text, "step %04d\n", i) == 10);
        CHECK(fputs("done\n", text) >= 0);
    }
    CHECK(fclose(text) == 0);

    char line[80];
    text = fopen("lines.txt", "r");
    CHECK(text != NULL);
    for (int i = 0; i < 200; i++)
        CHECK(fgets(line, sizeof line, text) != NULL);
    CHECK(fclose(text) == 0);

    static double items[80];
    FILE *binary = fopen("items.dat", "w+b");
    CHECK(binary != NULL);
    CHECK(fwrite(items, sizeof *items, 50, binary) == 50);
    rewind(binary);
    CHECK(fread(items, sizeof *items, 80, binary) == 50 && feof(binary));
    CHECK(fclose(binary) == 0);
    return 0;
}
