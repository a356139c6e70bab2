package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

//go:embed templates assets
var files embed.FS

// templates are parsed at the first request, since most processes never get one.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"ago": ago, "appState": appState, "bar": newBar, "bytes": fileSize, "count": count, "elapsed": elapsed, "memory": memory,
		"nodeState": nodeState, "percent": percent, "plural": plural, "segment": url.PathEscape, "tone": tone, "words": words,
	}).ParseFS(files, "templates/*.html"))
})

func protect(h http.Header) {
	h.Set("Content-Security-Policy",
		"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "assets/" + r.PathValue("name")
	content, err := files.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	protect(w.Header())
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Etag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
	http.ServeFileFS(w, r, files, name)
}

// frame is what surrounds a page's own part.
type frame struct {
	Title   string
	Section string // its link in the navigation
	Settled bool   // it will not change, so it is not fetched again
	Viewer  string
	Mirrors []mirror // offered when this manager stops answering
}

// mirror is the same page at another manager.
type mirror struct{ Manager, Link string }

// document is a page of HTML.
type document[T any] struct {
	frame
	template string
	status   int
	Body     T
}

func show[T any](template string, f frame, body T) (page, error) {
	return document[T]{f, template, http.StatusOK, body}, nil
}

func (d document[T]) serve(w http.ResponseWriter, r *request) {
	d.Viewer = r.user
	for _, m := range r.others {
		d.Mirrors = append(d.Mirrors, mirror{m.ID, access.Scheme(r.Request) + "://" + m.Web + r.URL.RequestURI()})
	}
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, d.template+".html", d); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(d.status)
	// The whole page is filtered, so that no field can be forgotten.
	_, _ = w.Write(bytes.Map(visible, html.Bytes()))
}

// seeOther is the address of another page.
type seeOther string

func (to seeOther) serve(w http.ResponseWriter, r *request) {
	http.Redirect(w, r.Request, string(to), http.StatusSeeOther)
}

// notFound says what an address fails to name.
type notFound string

func (e notFound) Error() string { return string(e) }

func failure(err error) page {
	status := http.StatusInternalServerError
	_, unnamed := errors.AsType[notFound](err)
	switch {
	case unnamed, errors.Is(err, protocol.ErrUnknownApp), errors.Is(err, protocol.ErrUnknownAttempt), errors.Is(err, protocol.ErrUnknownContainer):
		status = http.StatusNotFound
	case errors.Is(err, protocol.ErrDenied):
		status = http.StatusForbidden
	case errors.Is(err, protocol.ErrStandby), errors.Is(err, protocol.ErrNotReady):
		status = http.StatusServiceUnavailable
	case errors.Is(err, protocol.ErrInvalid):
		status = http.StatusBadRequest
	}
	return document[string]{frame{Title: http.StatusText(status), Settled: true}, "failure", status, err.Error()}
}

// named reads the id in a request's path.
func named[T any](r *request, parse func(string) (T, error)) (T, error) {
	v, err := parse(r.PathValue("id"))
	if err != nil {
		return v, notFound(err.Error())
	}
	return v, nil
}

// with returns the request's own address, with one parameter changed.
func (r *request) with(name, value string) string {
	query := r.URL.Query()
	query.Set(name, value)
	return r.URL.EscapedPath() + "?" + query.Encode()
}
