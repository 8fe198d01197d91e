/* Criterion starts libgit2 in the process of each test, and libgit2 then parses all of the system's
 * certificates, which takes longer than most tests. These take the place of its functions.
 * Criterion needs libgit2 only to print the differences that <criterion/new/assert.h> finds, and no
 * test includes that. */
int git_libgit2_init(void) { return 1; }
int git_libgit2_shutdown(void) { return 0; }
