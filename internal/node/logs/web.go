package logs

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/id"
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
	defer f.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if name := r.PathValue("file"); name != "" {
		serveFile(w, r, f, name)
		return
	}
	for _, file := range f.list() {
		at := url.URL{Scheme: "http", Host: r.Host, Path: fmt.Sprintf("/node/containerlogs/%v/%s/%s", container, r.PathValue("user"), file.Name)}
		fmt.Fprintf(w, "%12d  %s\n", file.SizeBytes, &at)
	}
}

func serveFile(w http.ResponseWriter, r *http.Request, f *folder, name string) {
	var start int64
	if text := r.FormValue("start"); text != "" {
		var err error
		if start, err = strconv.ParseInt(text, 10, 64); err != nil {
			http.Error(w, fmt.Sprintf("start=%q is not a number of bytes", text), http.StatusBadRequest)
			return
		}
	}
	file, sizeBytes, err := f.file(name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	defer file.Close()
	if start < 0 {
		start = max(sizeBytes+start, 0)
	}
	_, _ = io.Copy(w, io.NewSectionReader(file, start, max(sizeBytes-start, 0))) // a failure is the reader leaving
}
