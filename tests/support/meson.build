test_support_dep = declare_dependency(
  link_with: static_library(
    'test_support',
    files('compare.c', 'contexts.c', 'faults.c', 'literals.c', 'random.c'),
    dependencies: [spwin_internal_dep, criterion],
    build_by_default: false,
  ),
  sources: files('startup.c') + (get_option('b_sanitize') == 'thread' ? files('arena.c') : []),
  dependencies: [spwin_internal_dep, criterion],
)
