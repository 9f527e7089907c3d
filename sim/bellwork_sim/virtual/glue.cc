// Clocks the generated circuit and moves bytes through it. See board.py.
#include <stdlib.h>

#include "circuit.h"

struct Transfer {
    const u8 *input;
    size_t input_length, taken;
    u8 *output;
    size_t output_capacity, given;
};

extern "C" Circuit *board_create() {
    // Pages of the record buffer that are never used then take no memory.
    auto *board = static_cast<Circuit *>(calloc(1, sizeof(Circuit)));
    if (board) board->power_on();
    return board;
}

extern "C" void board_destroy(Circuit *board) { free(board); }

// Returns the clocks run. It stops early when the output is full, and when `delimiter` comes out
// after the last of the input has gone in.
extern "C" size_t board_run(Circuit *board, Transfer *t, size_t limit, int delimiter) {
    size_t clocks = 0;
    while (clocks < limit && t->given < t->output_capacity) {
        board->i__valid = t->taken < t->input_length;
        board->i__payload = board->i__valid ? t->input[t->taken] : 0;
        board->clock();
        clocks++;

        t->taken += board->i__valid & board->i__ready;
        if (board->o_valid) {
            t->output[t->given++] = board->o_byte;
            if (board->o_byte == delimiter && t->taken == t->input_length) break;
        }
    }
    return clocks;
}
