package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Handler serves the pages that container reports link to, as plain text: a
// container's files, and each of them. ?start=N skips N bytes of a file, and
// ?start=-N gives its last N, as in Hadoop.
func (s *Store) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /node/containerlogs/{container}/{user}", s.serve)
	mux.HandleFunc("GET /node/containerlogs/{container}/{user}/{file...}", s.serve)
	return mux
}

func (s *Store) serve(w http.ResponseWriter, r *http.Request) {
	container, err := id.ParseContainer(r.PathValue("container"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	f := s.open(container)
	if f == nil {
		http.Error(w, fmt.Sprintf("this node has no logs of %v", container), http.StatusNotFound)
		return
	}
	f.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if name := r.PathValue("file"); name != "" {
		s.serveFile(w, r, container, name)
		return
	}
	for _, file := range s.describe(container).Files {
		at := url.URL{Scheme: "http", Host: r.Host, Path: fmt.Sprintf("/node/containerlogs/%v/%s/%s", container, r.PathValue("user"), file.Name)}
		fmt.Fprintf(w, "%12d  %s\n", file.SizeBytes, &at)
	}
}

func (s *Store) serveFile(w http.ResponseWriter, r *http.Request, container id.Container, name string) {
	start, err := strconv.ParseInt(cmp.Or(r.FormValue("start"), "0"), 10, 64)
	if err != nil {
		http.Error(w, fmt.Sprintf("start=%q is not a number of bytes", r.FormValue("start")), http.StatusBadRequest)
		return
	}
	switch err := s.copyLog(w, container, name, start); {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, protocol.ErrInvalid) || errors.Is(err, protocol.ErrUnknownContainer):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		panic(http.ErrAbortHandler) // so that a part does not pass for the whole
	}
}

// User returns whose an application is, or "" if the node does not know.
func (s *Store) User(app id.App) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[app]; a != nil {
		return a.User
	}
	return ""
}
