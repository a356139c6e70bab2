package pages

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logfetch"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const (
	tailBytes   = 256 << 10 // the most that a page, or one update of it, holds
	logPatience = 10 * time.Second
)

// logRequest names the end of a log. The manager reads it for the viewer, whose browser may not reach the nodes.
type logRequest struct {
	container id.Container
	node      id.Node // zero if the manager has forgotten it
	file      string  // empty for none
	since     int64
}

// viewer is a [logfetch.Viewer].
type viewer func(logfetch.Log) error

func (v viewer) Show(log logfetch.Log) error { return v(log) }

func (s *Site) fetchLogs(ctx context.Context, user string, q logRequest, sizeBytes int64, show viewer) error {
	giveBack, err := take(ctx, s.reads)
	if err != nil {
		return err
	}
	defer giveBack()
	cluster := s.daemon.ClientFor(user)
	defer cluster.Close()
	fetch, err := logfetch.Begin(ctx, cluster, logfetch.Query{
		App: q.container.App(), Container: q.container, Node: q.node, SizeBytes: sizeBytes, Since: q.since, Config: s.daemon.Config(),
	})
	if err != nil {
		return err
	}
	return fetch.Once(ctx, show)
}

// logEnd is the end of one file, and the list of them all.
type logEnd struct {
	files   []protocol.LogFile
	found   bool
	running bool
	data    []byte // with a notice at each gap
	next    int64  // the offset to go on from
	err     error  // what is missing
}

func (s *Site) readLog(ctx context.Context, user string, q logRequest) (end logEnd) {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	end.next = q.since
	end.err = s.fetchLogs(ctx, user, q, -tailBytes, func(log logfetch.Log) error {
		if !slices.ContainsFunc(end.files, func(f protocol.LogFile) bool { return f.Name == log.Name }) {
			end.files = append(end.files, log.LogFile)
		}
		if end.running = log.Running; log.Name != q.file {
			return nil
		}
		if end.found = true; log.SizeBytes < end.next {
			end.next = 0 // it was started afresh
		}
		return log.Read(func(p logfetch.Piece) error {
			if gap := p.Offset - end.next; gap > 0 {
				end.data = fmt.Appendf(end.data, "\n[… %s left out …]\n", text.Bytes(gap))
			}
			end.data, end.next = append(end.data[max(len(end.data)-tailBytes, 0):], p.Data...), p.End()
			return nil
		})
	})
	return end
}

// text returns what was read, less a last character that is not whole yet.
func (e *logEnd) text() string {
	for n := 1; e.running && n < utf8.UTFMax && n <= len(e.data); n++ {
		if last := e.data[len(e.data)-n:]; utf8.RuneStart(last[0]) {
			if !utf8.FullRune(last) {
				e.data, e.next = e.data[:len(e.data)-n], e.next-int64(n)
			}
			break
		}
	}
	// A progress bar redraws its line with a carriage return.
	return strings.Map(visible, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(e.data)))
}

// locate checks that the viewer may read a container's logs. known is false for one that the manager has forgotten.
func (r *request) locate() (q logRequest, report protocol.ContainerReport, known bool, err error) {
	if q.container, err = named(r, id.ParseContainer); err != nil {
		return q, report, false, err
	}
	if err := r.manager.CheckView(r.user, q.container.App()); err != nil {
		return q, report, false, err
	}
	report, err = r.manager.Container(q.container)
	known, q.node, q.file = err == nil, report.Node, r.URL.Query().Get("file")
	if errors.Is(err, protocol.ErrUnknownContainer) || errors.Is(err, protocol.ErrUnknownAttempt) {
		report.ID, err = q.container, nil
	}
	return q, report, known, err
}

type containerPage struct {
	containerRow
	Known   bool
	Files   []protocol.LogFile
	File    string
	Text    string
	Next    int64
	Growing bool
	Missing error
}

func (s *Site) container(r *request) (page, error) {
	q, report, known, err := r.locate()
	if err != nil {
		return nil, err
	}
	// An update leaves the log to the tail, and lists only the files.
	chosen := q.file != ""
	p := containerPage{containerRow: newContainerRow(report), Known: known, File: cmp.Or(q.file, "stdout")}
	if q.file = p.File; r.Header.Get("X-Update") != "" {
		q.file = ""
	}
	end := s.readLog(r.Context(), r.user, q)
	written := func(name string) bool {
		return slices.ContainsFunc(end.files, func(f protocol.LogFile) bool { return f.Name == name && f.SizeBytes > 0 })
	}
	if !chosen && q.file != "" && !written("stdout") {
		if i := slices.IndexFunc([]string{"syslog", "stderr"}, written); i >= 0 {
			return seeOther(r.with("file", []string{"syslog", "stderr"}[i])), nil
		}
	}
	p.Text = end.text()
	p.Files, p.Next, p.Growing, p.Missing = end.files, end.next, end.running || known && !report.Ended, end.err
	return show("container", frame{Title: report.ID.String(), Section: "apps", Settled: !p.Growing}, p)
}

// tail is what has been added to a log.
type tail struct {
	Text    string `json:"text"`
	Next    int64  `json:"next"`
	Growing bool   `json:"growing"`
}

func (s *Site) tail(r *request) (page, error) {
	q, report, known, err := r.locate()
	if err != nil {
		return nil, err
	}
	if q.since, err = strconv.ParseInt(r.param("since"), 10, 64); err != nil || q.since < 0 {
		return nil, protocol.Refuse(protocol.ErrInvalid, "since must be an offset in the file")
	}
	end := s.readLog(r.Context(), r.user, q)
	if !end.found && errors.Is(end.err, protocol.ErrNotReady) {
		return nil, end.err
	}
	added := end.text()
	return tail{added, end.next, end.running || known && !report.Ended}, nil
}

func (t tail) serve(w http.ResponseWriter, _ *request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(t) // an error means that the viewer has gone
}

// download is a whole log, byte for byte.
type download struct {
	site *Site
	logRequest
}

func (s *Site) download(r *request) (page, error) {
	q, _, _, err := r.locate()
	return download{s, q}, err
}

func (d download) serve(w http.ResponseWriter, r *request) {
	begun, broken := false, false
	err := d.site.fetchLogs(r.Context(), r.user, d.logRequest, math.MaxInt64, func(log logfetch.Log) error {
		if log.Name != d.file {
			return nil
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.container.String() + "-" + path.Base(d.file)}))
		err := log.Read(func(p logfetch.Piece) error {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute))
			if p.DroppedBytes > 0 {
				p.Data = bytes.Join([][]byte{[]byte(protocol.GapNotice(p.DroppedBytes)), p.Data}, nil)
			}
			_, err := w.Write(p.Data)
			return err
		})
		begun, broken = true, broken || err != nil
		return err
	})
	switch {
	case broken:
		panic(http.ErrAbortHandler) // so that half a file does not pass for the whole
	case errors.Is(err, protocol.ErrNotReady):
		failure(err).serve(w, r)
	case !begun:
		failure(errors.Join(notFound(fmt.Sprintf("%v has no log named %q", d.container, d.file)), err)).serve(w, r)
	}
}
