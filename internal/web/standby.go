package web

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/bobbin-cluster/bobbin/internal/access"
)

// redirect answers as a standby: it sends the caller to the active manager, in a
// way that keeps the method and the body.
func (s *Server) redirect(w http.ResponseWriter, r *http.Request) {
	leader, known := s.daemon.Leader()
	if !known {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "There is no active RM right now.", http.StatusServiceUnavailable)
		return
	}
	to := url.URL{Scheme: access.Scheme(r), Host: leader.Web, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	w.Header().Set("Location", to.String())
	http.Error(w, fmt.Sprintf("This is standby RM. The redirect url is: %s", to.RequestURI()), http.StatusTemporaryRedirect)
}

// whileActive has next serve only an active manager's requests.
func (s *Server) whileActive(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.daemon.Active(); err != nil {
			s.redirect(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isActive is for load balancers.
func (s *Server) isActive(w http.ResponseWriter, _ *http.Request) {
	if _, err := s.daemon.Active(); err != nil {
		http.Error(w, "I am not Active!", http.StatusMethodNotAllowed)
		return
	}
	fmt.Fprintln(w, "I am Active!")
}

// healthy holds for a standby too.
func (s *Server) healthy() bool { return s.daemon.Err() == nil && !s.daemon.StoreStatus().Faulty }

// ready reports whether a request would be answered, or sent to a manager that would answer it.
func (s *Server) ready() bool {
	_, err := s.daemon.Active()
	_, known := s.daemon.Leader()
	return s.healthy() && (err == nil || known)
}
