package monitor

import (
	"fmt"
	"net/http"
)

// Mount adds the paths that tell of a daemon. They belong behind its guard.
func Mount(mux *http.ServeMux, gather func(*Scrape), beans func() []Bean) {
	mux.Handle("GET /metrics", metrics(gather))
	mux.Handle("GET /prom", metrics(gather))
	mux.Handle("GET /jmx", jmx(beans))
}

// MountProbes adds the paths that anybody may ask, which tell nothing but yes or no.
func MountProbes(mux *http.ServeMux, healthy, ready func() bool) {
	mux.Handle("GET /healthz", probe(healthy))
	mux.Handle("GET /readyz", probe(ready))
}

func probe(holds func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if holds() {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, "no", http.StatusServiceUnavailable)
		}
	}
}
