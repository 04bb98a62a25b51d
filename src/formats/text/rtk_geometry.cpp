// Reads the XML geometry of the Reconstruction Toolkit (RTK). RTK rotates about y, with the source on +z at gantry
// angle 0. Its point (x, y, z) is (x, -z, y) in ctrecon's frame. That mapping is a rotation, so nothing is
// mirrored, and RTK's gantry angle equals ctrecon's angle.

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "formats/text/geometry_file.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

using Eigen::Vector3d;

class RtkReader {
 public:
  explicit RtkReader(std::string name) : name_(std::move(name)) {}

  GeometryFile read(const pugi::xml_node& root) {
    for (const pugi::xml_node& node : root.children()) {
      if (std::string_view(node.name()) == "Projection") {
        read_projection(node);
      } else {
        read_parameter(node);
      }
    }
    if (result_.views.empty())
      throw InputError(fmt::format("{} has no <Projection>; save the geometry with one for each view", name_));
    if (!ignored_.empty()) {
      result_.warnings.push_back(
          fmt::format("{} in {} is not applied", listed({ignored_.begin(), ignored_.end()}), name_));
    }
    return std::move(result_);
  }

 private:
  std::string place() const { return fmt::format("{}, at projection {}", name_, result_.views.size()); }

  std::vector<double> numbers(const pugi::xml_node& node, std::size_t count) const {
    std::vector<double> values;
    const std::vector<std::string_view> fields = pieces_of(node.child_value(), " \t\r\n");
    for (const std::string_view field : fields) {
      if (const std::optional<double> number = to_number(field)) values.push_back(*number);
    }
    if (values.size() != count || fields.size() != count) {
      throw InputError(fmt::format("{}: <{}> is '{}'; make it {} with a decimal point", place(), node.name(),
                                   excerpt(node.child_value()), count == 1 ? "a number" : "12 numbers"));
    }
    return values;
  }

  /// Stores one parameter. Its value applies to all later projections, until the parameter occurs again.
  void read_parameter(const pugi::xml_node& node) {
    if (node.type() != pugi::node_element) return;
    const std::string_view name = node.name();
    if (const auto found = values_.find(name == "Angle" ? "GantryAngle" : name); found != values_.end()) {
      found->second = numbers(node, 1).front();
    } else if (name != "Matrix") {
      ignored_.insert(fmt::format("<{}>", excerpt(name)));
    }
  }

  double value(std::string_view name) const {
    if (const std::optional<double> number = values_.at(name)) return *number;
    throw InputError(fmt::format("{}: <{}> is missing; add it", place(), name));
  }

  void read_projection(const pugi::xml_node& node) {
    for (const pugi::xml_node& parameter : node.children()) read_parameter(parameter);
    const double sod = value("SourceToIsocenterDistance");
    const double sdd = value("SourceToDetectorDistance");
    const Beam beam = sdd == 0 ? Beam::parallel : Beam::cone;
    if (result_.beam.value_or(beam) != beam) {
      throw InputError(
          fmt::format("{}: parallel and cone beams are mixed; correct <SourceToDetectorDistance>", place()));
    }
    result_.beam = beam;

    const auto turn = [&](const char* angle, const Vector3d& axis) {
      return Eigen::AngleAxisd(radians(value(angle)), axis).toRotationMatrix();
    };
    const Eigen::Matrix3d rotation = turn("GantryAngle", Vector3d::UnitY()) *
                                     turn("OutOfPlaneAngle", Vector3d::UnitX()) *
                                     turn("InPlaneAngle", Vector3d::UnitZ());
    const Vector3d source =
        !is_parallel(beam) ? Vector3d(value("SourceOffsetX"), value("SourceOffsetY"), sod) : Vector3d(0, 0, -1);
    View view{rotation * source,
              rotation * Vector3d(value("ProjectionOffsetX"), value("ProjectionOffsetY"), sod - sdd),
              rotation.col(0), rotation.col(1)};
    if (const pugi::xml_node matrix = node.child("Matrix")) check_matrix(numbers(matrix, 12), view, beam);
    read_radius(beam);
    if (result_.detector_radius != 0 && value("SourceOffsetX") != 0) unroll_toward_source(rotation, view);
    const auto to_ctrecon_frame = [](const Vector3d& own) { return Vector3d(own.x(), -own.z(), own.y()); };
    result_.views.push_back({to_ctrecon_frame(view.source), to_ctrecon_frame(view.detector_middle),
                             to_ctrecon_frame(view.column_step), to_ctrecon_frame(view.row_step)});
  }

  void read_radius(Beam beam) {
    const double radius = value("RadiusCylindricalDetector");
    if (radius < 0 || (radius > 0 && is_parallel(beam)) || result_.detector_radius.value_or(radius) != radius) {
      throw InputError(
          fmt::format("{}: <RadiusCylindricalDetector> is {}; make it 0 for a flat detector, or in a cone beam one "
                      "positive number for all projections",
                      place(), radius));
    }
    result_.detector_radius = radius;
  }

  /// RTK's cylinder touches its plane opposite the isocenter, and a Geometry's along the line that is nearest to
  /// the source. If the source has an offset, this function rolls the plane along the cylinder to that line.
  void unroll_toward_source(const Eigen::Matrix3d& rotation, View& view) const {
    constexpr double kGreatestTurn = radians(20);
    const double radius = value("RadiusCylindricalDetector");
    const double turn = std::atan(value("SourceOffsetX") / (radius - value("SourceToDetectorDistance")));
    if (std::abs(turn) > kGreatestTurn) {
      throw InputError(
          fmt::format("{}: <SourceOffsetX> puts the source beside the axis of the cylindrical detector, which is "
                      "not supported; resample the frames onto a flat detector",
                      place()));
    }
    const Vector3d axis(0, value("ProjectionOffsetY"),
                        value("SourceToIsocenterDistance") - value("SourceToDetectorDistance") + radius);
    const Vector3d outward(std::sin(turn), 0, -std::cos(turn));
    const Vector3d across(std::cos(turn), 0, std::sin(turn));
    view.detector_middle =
        rotation * (axis + radius * outward + (value("ProjectionOffsetX") - radius * turn) * across);
    view.column_step = rotation * across;
  }

  /// Throws InputError unless the projection matrix agrees with the view. The matrix must map each point on the ray
  /// through the detector position (u, v) to (u, v).
  void check_matrix(const std::vector<double>& numbers, const View& view, Beam beam) const {
    constexpr double kTolerance = 0.01;  // mm on the detector
    const Eigen::Matrix<double, 3, 4, Eigen::RowMajor> matrix(numbers.data());
    for (const auto& [u, v] : {std::pair{0.0, 0.0}, {100.0, 0.0}, {0.0, 100.0}}) {
      const Vector3d pixel = view.detector_middle + u * view.column_step + v * view.row_step;
      const Vector3d before = !is_parallel(beam) ? Vector3d((pixel + view.source) / 2) : pixel - 100 * view.source;
      for (const Vector3d& point : {pixel, before}) {
        const Vector3d image = matrix.leftCols<3>() * point + matrix.col(3);
        if (!(std::hypot(image.x() / image.z() - u, image.y() / image.z() - v) < kTolerance)) {
          throw InputError(
              fmt::format("{}: <Matrix> contradicts the parameters; correct them, or remove it", place()));
        }
      }
    }
  }

  std::string name_;
  GeometryFile result_{.lacks_pixels = true};
  std::set<std::string> ignored_;
  std::map<std::string_view, std::optional<double>> values_ = {{"SourceToIsocenterDistance", std::nullopt},
                                                               {"SourceToDetectorDistance", 0},
                                                               {"GantryAngle", std::nullopt},
                                                               {"OutOfPlaneAngle", 0},
                                                               {"InPlaneAngle", 0},
                                                               {"SourceOffsetX", 0},
                                                               {"SourceOffsetY", 0},
                                                               {"ProjectionOffsetX", 0},
                                                               {"ProjectionOffsetY", 0},
                                                               {"RadiusCylindricalDetector", 0}};
};

}  // namespace

GeometryFile parse_rtk_geometry(std::string_view text, const std::string& name) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    const Index line = std::ranges::count(text.substr(0, parsed.offset), '\n') + 1;
    throw InputError(fmt::format("{}, line {}: {}; the XML is damaged or cut short, so copy it again", name, line,
                                 parsed.description()));
  }
  const pugi::xml_node root = document.child("RTKThreeDCircularGeometry");
  if (const int version = root.attribute("version").as_int(); version != 2 && version != 3) {
    throw InputError(
        fmt::format("{} is not an <RTKThreeDCircularGeometry> of version 2 or 3; save it as one", name));
  }
  return RtkReader(name).read(root);
}

}  // namespace ctrecon
