#include "filter.hpp"

#include "launch.hpp"

namespace ctrecon::cuda {

RowFilter::RowFilter(const FdkOperation& fdk, const Allocator& allocator, const ExecutorSetup& setup,
                     const Stream& stream)
    : fdk_(fdk),
      context_(allocator.context()),
      setup_(setup),
      stream_(stream),
      transforms_(setup.buffers.scratch),
      sizes_(fdk, setup.device, setup.buffers),
      passes_(fdk.scan) {
  flats_ = allocator.device_memory(sizes_.flats);
  bad_samples_ = allocator.device_memory(sizes_.row_counts);
  rows_ = allocator.device_memory(sizes_.transforms);
  check(cudaMemsetAsync(bad_samples_.get(), 0, sizes_.row_counts, stream.get()), "clearing the counts");
  if (!fdk.tables.filters) return;
  spectrum_ = allocator.device_memory(sizes_.spectrum);
  make_plan(allocator, sizes_.fft_workspace);
  check(cudaMemcpyAsync(spectrum_.get(), fdk.tables.spectrum.data(), sizes_.spectrum, cudaMemcpyHostToDevice,
                        stream.get()),
        "copying the filter to the GPU");
}

RowFilter::~RowFilter() {
  const auto lock = context_.lock_for_modules();
  plan_ = {};
}

/// Makes the cuFFT plan. It runs fewer transforms at once if cuFFT asks for more workspace than was budgeted. The
/// GPU's reserve covers the workspace of a single transform.
void RowFilter::make_plan(const Allocator& allocator, Index workspace_bytes) {
  constexpr const char* kDoing = "planning the FFT";
  const FftLibrary& fft = fft_library();
  const auto length = static_cast<int>(fdk_.tables.fft_length);
  std::size_t needed = 0;
  for (;; transforms_ /= 2) {
    Plan plan = allocator.make<Plan>(kDoing, fft.create);
    const auto lock = context_.lock_for_modules();
    plan_ = Plan(std::move(plan));
    check(fft.set_auto_allocation(plan_.get(), 0), kDoing);
    check(fft.make_plan_1d(plan_.get(), length, CUFFT_C2C, static_cast<int>(transforms_), &needed), kDoing);
    if (static_cast<Index>(needed) <= workspace_bytes || transforms_ == 1) break;
  }
  workspace_ = allocator.device_memory(static_cast<Index>(needed));
  if (needed > 0) check(fft.set_work_area(plan_.get(), workspace_.get()), kDoing);
  check(fft.set_stream(plan_.get(), stream_.get()), kDoing);
}

float* RowFilter::gain_image() const {
  return dark_image() == nullptr ? nullptr : dark_image() + sizes_.flats / kFloatBytes / 2;
}

void RowFilter::apply(const Step& step, const Batch& batch, const FilterOutput& output) {
  const Range rows = step.part.rows;
  passes_.note(step);
  const FdkTables& tables = fdk_.tables;
  const Box& scan = fdk_.scan;
  const SampleType type = setup_.job.input_type();
  RawViews raw{
      .samples = static_cast<const std::byte*>(step.samples) + step.samples_box.offset(step.box) * size_of(type),
      .type = type,
      .view_stride = step.samples_box.x.size() * step.samples_box.y.size(),
      .columns = static_cast<int>(scan.x.size()),
      .rows_read = static_cast<int>(step.box.y.size()),
      .rows_before = static_cast<int>(rows.begin - step.box.y.begin),
      .first_column = static_cast<int>(-middle_index(scan.x)),
      .first_row = static_cast<int>(rows.begin - middle_index(scan.y)),
      .unfiltered = !tables.filters,
      .scale = tables.normalization.scale,
      .dark_image = dark_image(),
      .gain_image = gain_image(),
      .bad_samples = static_cast<unsigned long long*>(bad_samples_.get()) + rows.begin * kBadSampleKinds,
      .redundancy = tables.circle_of(batch.views.begin).redundancy,
      .extension = tables.extension,
      .weights = {}};
  const bool repeats_first = step.part.window_rows.begin < rows.begin;
  const bool repeats_last = step.part.window_rows.end > rows.end;
  TextureWindow window{output,
                       static_cast<int>(setup_.buffers.width),
                       static_cast<int>(setup_.buffers.height),
                       static_cast<int>(rows.begin - batch.first_row),
                       repeats_first,
                       repeats_last,
                       {}};
  for (Index i = 0; i < batch.views.size(); ++i) {
    raw.weights[i] = tables.weights[batch.views.begin + i];
    window.first_column[i] = static_cast<int>(batch.first_column[i]);
  }

  RowPairs pairs{.values = static_cast<float2*>(rows_.get()),
                 .length = static_cast<int>(tables.fft_length),
                 .transforms = static_cast<int>(transforms_),
                 .rows = static_cast<int>(rows.size()),
                 .first_pair = 0,
                 .end_pair = batch.views.size() * ceil_div(rows.size(), 2)};
  const auto transform = [&](int direction) {
    launch(context_, setup_, [&] {
      check(fft_library().transform(plan_.get(), pairs.values, pairs.values, direction), "launching the FFT");
    });
  };
  for (; pairs.first_pair < pairs.end_pair; pairs.first_pair += transforms_) {
    launch(context_, setup_, [&] { load_weighted_rows(raw, pairs, stream_.get()); });
    if (!raw.unfiltered) {
      transform(CUFFT_FORWARD);
      launch(context_, setup_,
             [&] { multiply_by_spectrum(static_cast<const float*>(spectrum_.get()), pairs, stream_.get()); });
      transform(CUFFT_INVERSE);
    }
    launch(context_, setup_, [&] { store_filtered_rows(pairs, window, stream_.get()); });
  }
}

RowCounts RowFilter::take_bad_samples() {
  constexpr const char* kDoing = "reading the counts";
  static_assert(sizeof(BadSamples) == kBadSampleKinds * sizeof(unsigned long long));
  std::vector<BadSamples> sums(fdk_.scan.y.size());
  check(cudaMemcpyAsync(sums.data(), bad_samples_.get(), sizes_.row_counts, cudaMemcpyDeviceToHost, stream_.get()),
        kDoing);
  check(cudaMemsetAsync(bad_samples_.get(), 0, sizes_.row_counts, stream_.get()), kDoing);
  check(cudaStreamSynchronize(stream_.get()), kDoing);
  return {sums, passes_.take()};
}

}  // namespace ctrecon::cuda
