#pragma once

// Turns the matches of many views into one step of the search for motion.

#include <deque>
#include <vector>

#include "calibration/motion_match.hpp"
#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Says which unknowns the search may change.
struct MotionFreedom {
  /// Each is 1 if the shifts of the columns or of the rows are free, and 0 otherwise.
  Eigen::Array2d shifts = Eigen::Array2d::Zero();
  bool roll = false;
};

/// A Gauss-Newton step, in the pixels of the matched views. Each column of an array belongs to one view.
struct MotionStep {
  MotionStep(const std::vector<ViewMatch>& matches, const MotionFreedom& freedom);

  Eigen::Array2Xd shifts;
  Eigen::Array2Xd standard_errors;
  /// Both are in radians.
  double roll = 0;
  double roll_error = 0;
  /// The part of the views' detail that the model does not explain.
  double mismatch = 0;
};

/// Takes from the shifts what only moves the whole object, so that the columns have no sine or cosine of the angle,
/// and the rows no mean. The axis of `geometry` must be z, and the shifts are in its pixels.
void remove_translation(const Geometry& geometry, Eigen::Array2Xd& shifts);

/// Takes shifts that remove_translation() has left, and moves the object so that the columns have no sine or cosine
/// about their own mean. That changes nothing in a full circle.
void separate_center(const Geometry& geometry, Eigen::Array2Xd& shifts);

/// Speeds up the iteration x <- x + step(x) by the method of Anderson (1965). The model takes up most of an error
/// that changes slowly from view to view, so plain steps would remove only a few percent of it in each round.
class AndersonMixing {
 public:
  /// Returns the next x.
  Eigen::VectorXd next(const Eigen::VectorXd& x, const Eigen::VectorXd& step);

 private:
  std::deque<Eigen::VectorXd> steps_;
  std::deque<Eigen::VectorXd> targets_;
};

}  // namespace ctrecon
