# The folders below add to these three.
bench_sources = files('case.c')
bench_templates = []
bench_dependencies = [spwin_internal_dep]

subdir('dense')

bench_variants = []
foreach isa, flags : isa_flags
  bench_variants += static_library(
    'spwin_bench_' + isa,
    bench_templates,
    c_args: flags + ['-DSPW_VARIANT=' + isa],
    dependencies: bench_dependencies,
  )
endforeach

spwin_bench_dep = declare_dependency(
  link_with: static_library(
    'spwin_bench',
    bench_sources,
    link_whole: bench_variants,
    dependencies: bench_dependencies,
  ),
  dependencies: bench_dependencies,
)
