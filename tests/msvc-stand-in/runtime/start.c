/* Starts a program. It has a file of its own, so that a DLL does not ask for `main`. */
int main(int, char**);
void exit(int);
void run_initialisers(void);
void run_exit_functions(void);

/* Rust reads its arguments from the system. */
void mainCRTStartup(void) {
    run_initialisers();
    int code = main(0, 0);
    run_exit_functions();
    exit(code);
}
