// Clocks the generated model and moves bytes through its two streams. See board.py.
#include "board.cc"

using board = cxxrtl_design::p_top;

struct transfer {
    const uint8_t *input;
    size_t input_length, taken;
    uint8_t *output;
    size_t output_capacity, given;
};

extern "C" board *board_create() { return new board; }

extern "C" void board_destroy(board *top) { delete top; }

// Returns the clocks run. It stops early when the output is full, and when `delimiter` comes out
// after the last of the input has gone in.
extern "C" size_t board_run(board *top, transfer *t, size_t limit, int delimiter) {
    size_t clocks = 0;
    while (clocks < limit && t->given < t->output_capacity) {
        bool offered = t->taken < t->input_length;
        top->p_i____valid.set(offered);
        top->p_i____payload.set<uint8_t>(offered ? t->input[t->taken] : 0);

        // With one clock and no loops, one evaluation at each rising edge is enough. Until the
        // commit, the outputs are those from before the edge, which is when a handshake counts.
        top->prev_p_clk.set(false);
        top->p_clk.set(true);
        top->eval();
        t->taken += offered && top->p_i____ready.get<bool>();
        int byte = top->p_o__valid.get<bool>() ? top->p_o__byte.get<uint8_t>() : -1;
        top->commit();
        clocks++;

        if (byte >= 0) {
            t->output[t->given++] = byte;
            if (byte == delimiter && t->taken == t->input_length) break;
        }
    }
    return clocks;
}
