# The folders below add to these two.
bench_sources = files('case.c')
bench_dependencies = [spwin_internal_dep]

spwin_bench_dep = declare_dependency(
  link_with: static_library('spwin_bench', bench_sources, dependencies: bench_dependencies),
  dependencies: bench_dependencies,
)
