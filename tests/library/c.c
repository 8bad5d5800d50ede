// The struct that ops.cu only declares.
struct Counter {
    unsigned count;
};

static unsigned is_static(void) { return 1; }

unsigned count_up(struct Counter* counter) { return counter->count += is_static(); }
