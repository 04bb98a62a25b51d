#include "corrections/corrected_source.hpp"

#include "base/thread_pool.hpp"
#include "base/units.hpp"
#include "corrections/reduction.hpp"
#include "engine/read_blocks.hpp"

namespace ctrecon {
namespace {

Shape block_for(const StageList& stages, const Storage& stored) {
  const Shape& shape = stages.shape();
  if (stages.takes_whole_frames() && !stored.decoded_chunk) return {1, shape[1], shape[2]};
  const Shape chunk = stored.decoded_chunk.value_or(Shape{1, 1, 1});
  const Index bin = ceil_div(stages.stored(whole(shape)).y.size(), shape[1]);
  const Index rows =
      stages.takes_whole_frames() ? shape[1] : round_up(stages.piece_on_cpu(shape)[1], ceil_div(chunk[1], bin));
  return {std::min(chunk[0], shape[0]), std::min(rows, shape[1]), shape[2]};
}

}  // namespace

CorrectedSource::CorrectedSource(const Source& source, std::shared_ptr<const StageList> stages, Index host_memory)
    : source_(source),
      stored_(source.storage()),
      stages_(std::move(stages)),
      block_(block_for(*stages_, stored_)),
      host_memory_(host_memory),
      counts_(stages_->sizes({1, 1, 1}).counts) {}

CorrectedSource::CorrectedSource(const Source& source, const Shape& shape)
    : CorrectedSource(source, std::make_shared<StageList>(source.storage().type, Orientation{},
                                                          std::vector<SharedStage>(), shape)) {}

Storage CorrectedSource::storage() const {
  Storage storage = stored_;
  storage.type = SampleType::float32;
  // A GPU would take its own arrays as they lie, which would pass the stages by.
  storage.gpu.reset();
  storage.pieces.clear();
  // Even if the file allows one reader at a time, several threads can correct what they have read.
  storage.parallel = stored_.parallel || !stored_.decoded_chunk;
  if (storage.decoded_chunk) storage.decoded_chunk = block_;
  storage.thread_bytes += whole(stages_->stored_shape(block_)).count() * size_of(stored_.type) +
                          stages_->sizes(stages_->piece_on_cpu(block_)).bytes(/*with_tables=*/false);
  storage.host_bytes += stages_->table_bytes();
  return storage;
}

CorrectedSource::Reading::Reading(const CorrectedSource& source)
    : source_(source),
      stages_(*source.stages_, source.stages_->piece_on_cpu(source.block_), source.counts_.data()) {}

void CorrectedSource::Reading::read(const Box& box, float* values) {
  const Shape& block = source_.block_;
  for (const Range views : chunks_of(box.z, block[0])) {
    for (const Range rows : source_.stored_.decoded_chunk ? chunks_of(box.y, block[1]) : cut(box.y, block[1])) {
      const Box piece = intersection(box, {box.x, rows, views});
      const Box held = source_.stages_->stored(piece);
      stored_.resize(std::max<std::size_t>(stored_.size(), held.count() * size_of(source_.stored_.type)));
      source_.source_.read(held, stored_.data());
      stages_.compute({stored_.data(), held}, values, box, piece);
    }
  }
}

void CorrectedSource::read(const Box& box, void* samples) const {
  Reading(*this).read(box, static_cast<float*>(samples));
}

void CorrectedSource::for_each_view(const std::vector<Index>& views, Range columns, Range rows,
                                    const StopToken& stop,
                                    const std::function<void(Index position, const float* values)>& take) const {
  // Views that rise within one chunk form a group, which is read at once. A group holds at most 256 MiB.
  const Index depth = block_[0];
  const Storage own = storage();
  const Index spare_bytes = host_memory_ - own.host_bytes;
  const Index view_bytes = columns.size() * rows.size() * kFloatBytes;
  const Index longest = std::max<Index>(std::min(256 * kMiB, spare_bytes - own.thread_bytes) / view_bytes, 1);
  std::vector<Range> groups;
  for (Index i = 0; i < std::ssize(views); ++i) {
    const Index first = groups.empty() ? 0 : views[groups.back().begin];
    if (groups.empty() || views[i] < views[i - 1] || views[i] / depth != first / depth ||
        views[i] - first >= longest)
      groups.push_back({i, i});
    groups.back().end = i + 1;
  }
  const Index threads = depth > 1 ? 1 : threads_within(spare_bytes, view_bytes + own.thread_bytes);
  ThreadPool pool(threads - 1);
  for (const Range round : cut({0, std::ssize(groups)}, 4 * threads)) {
    stop.throw_if_requested("stopped while reading");
    pool.for_each(threads, [&](Index thread) {
      Reading reading(*this);
      std::vector<float> values;
      for (Index i = round.begin + thread; i < round.end; i += threads) {
        const Box box{columns, rows, {views[groups[i].begin], views[groups[i].end - 1] + 1}};
        values.resize(box.count());
        reading.read(box, values.data());
        for (Index at = groups[i].begin; at < groups[i].end; ++at)
          take(at, values.data() + box.offset(columns.begin, rows.begin, views[at]));
      }
    });
  }
}

Array CorrectedSource::read_all(const StopToken& stop) const {
  const Box all = whole(shape());
  Array array(shape());
  for_each_view(spread_views(shape()[0], shape()[0]), all.x, all.y, stop, [&](Index view, const float* values) {
    std::copy_n(values, shape()[1] * shape()[2], &array(view, 0, 0));
  });
  return array;
}

void CorrectedSource::notify_of_bad_samples(const NoticeCallback& on_notice) const {
  ctrecon::notify_of_bad_samples(on_notice, stages_->row_counts(counts_).rows(),
                                 shape()[0] * stages_->counted_columns());
}

}  // namespace ctrecon
