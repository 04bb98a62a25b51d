#include "viewer/http_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <microhttpd.h>
#include <sys/random.h>

#include <array>
#include <optional>
#include <utility>

#include "ctrecon/errors.hpp"

namespace ctrecon::viewer {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kMostBodyBytes = std::size_t{64} << 10;
/// The library refuses a request whose first line and headers do not fit into this much memory.
constexpr std::size_t kConnectionBytes = std::size_t{64} << 10;
constexpr unsigned kMostConnections = 128;
constexpr unsigned kIdleSeconds = 60;

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (::getentropy(bits.data(), sizeof bits) != 0) throw Error("the system gave no random bytes for the token");
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

/// The time that this takes does not show how much of the secret a request has guessed.
bool starts_with_secret(const std::string& text, const std::string& secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= static_cast<unsigned char>(text[i] ^ secret[i]);
  return difference == 0;
}

/// Any port passes, because an SSH tunnel may begin at another one. Any other name may be a foreign site's, which
/// its owner has pointed at this machine.
bool is_loopback_host(std::string host) {
  if (const std::size_t end = host.find_last_not_of("0123456789"); end != std::string::npos && host[end] == ':')
    host.resize(end);
  return host == kLoopback || host == "localhost" || host == "[::1]";
}

std::optional<std::string> header_of(MHD_Connection* connection, const char* name) {
  const char* const value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

/// Returns the reply to a request whose headers rule it out. Its body has not been read yet.
std::optional<Reply> refusal_of(MHD_Connection* connection, const std::string& path, const std::string& method,
                                const std::string& root) {
  const std::string host = header_of(connection, "Host").value_or("");
  if (!is_loopback_host(host)) {
    return Reply::of_error(403,
                           "the viewer answers only as 127.0.0.1 or localhost; reach it through an SSH tunnel");
  }
  if (const std::string own = "http://" + host; header_of(connection, "Origin").value_or(own) != own)
    return Reply::of_error(403, "the viewer answers only its own page");
  if (!starts_with_secret(path + "/", root)) {
    return Reply::of_error(403,
                           "the token is missing or wrong; open the whole address that 'ctrecon view' printed");
  }
  if (path.size() < root.size()) return Reply{"", "text/plain", {{"Location", root}}, 308};
  if (method == "GET" || method == "HEAD") return std::nullopt;
  if (method != "POST") return Reply::of_error(405, "the viewer takes only GET and POST");
  if (!header_of(connection, "Content-Type").value_or("").starts_with("application/json"))
    return Reply::of_error(415, "send the body as application/json");
  return std::nullopt;
}

Request request_on(MHD_Connection* connection, std::string path, bool is_post) {
  Request request{is_post, std::move(path)};
  const auto add = [](void* to, MHD_ValueKind /*kind*/, const char* name, const char* value) {
    static_cast<Request*>(to)->query.emplace(name, value != nullptr ? value : "");
    return MHD_YES;
  };
  MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &request);
  return request;
}

MHD_Result send_reply(MHD_Connection* connection, Reply reply) {
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  reply.headers.insert(
      {{"Cache-Control", "no-store"},
       {"Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"},
       {"Content-Type", reply.content_type},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"}});
  for (const auto& [name, value] : reply.headers)
    MHD_add_response_header(response.get(), name.c_str(), value.c_str());
  return MHD_queue_response(connection, reply.status, response.get());
}

}  // namespace

struct HttpServer::State {
  /// The library calls this when a request's headers have arrived, then for each piece of its body, and once more
  /// at its end. It keeps `pending` for the request from call to call.
  static MHD_Result handle(void* state, MHD_Connection* connection, const char* path, const char* method,
                           const char* /*version*/, const char* piece, std::size_t* piece_bytes,
                           void** pending) try {
    const State& server = *static_cast<const State*>(state);
    if (*pending == nullptr) {
      if (std::optional<Reply> refusal = refusal_of(connection, path, method, server.root))
        return send_reply(connection, std::move(*refusal));
      *pending = new Request(request_on(connection, path + server.root.size(), std::string_view(method) == "POST"));
      return MHD_YES;
    }
    Request& request = *static_cast<Request*>(*pending);
    const bool is_too_large = request.body.size() > kMostBodyBytes;
    if (*piece_bytes > 0) {
      // The rest of a body that is too large is read and dropped, so that its sender gets to see the refusal.
      if (!is_too_large) request.body.append(piece, *piece_bytes);
      *piece_bytes = 0;
      return MHD_YES;
    }
    return send_reply(connection, is_too_large
                                      ? Reply::of_error(413, "the request is too large; a body may have 64 KiB")
                                      : server.answer(request));
  } catch (const std::exception&) {
    return MHD_NO;  // No exception may pass through the library, which now closes the connection.
  }

  static void forget(void* /*state*/, MHD_Connection* /*connection*/, void** pending,
                     MHD_RequestTerminationCode /*reason*/) {
    delete static_cast<Request*>(std::exchange(*pending, nullptr));
  }

  const std::function<Reply(const Request&)> answer;
  /// The path of the page, which is the token between two slashes.
  const std::string root = "/" + random_token() + "/";
  MHD_Daemon* daemon = nullptr;
};

HttpServer::HttpServer(int port, std::function<Reply(const Request&)> answer)
    : state_(std::make_unique<State>(State{std::move(answer)})) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  state_->daemon = MHD_start_daemon(
      MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, port, nullptr, nullptr, State::handle,
      state_.get(), MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED, State::forget, nullptr,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes, MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
      MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (state_->daemon == nullptr) {
    throw InputError(
        fmt::format("cannot listen on port {} of {}, which may be in use; choose another --port, or leave the flag "
                    "out for a free one",
                    port, kLoopback));
  }
}

HttpServer::~HttpServer() { MHD_stop_daemon(state_->daemon); }

std::string HttpServer::address() const {
  const int port = MHD_get_daemon_info(state_->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
  return fmt::format("http://{}:{}{}", kLoopback, port, state_->root);
}

}  // namespace ctrecon::viewer
