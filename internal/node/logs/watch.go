package logs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// watcher wakes waiting reads. A folder is watched only while a read waits on
// it, so thousands of quiet containers cost nothing, nor does an unread loud one.
type watcher struct {
	notifier *notifier // nil if the system gave none

	mu       sync.Mutex
	subjects map[id.Container]*subject
	watches  map[int]*subject
}

// subject is a container that reads wait on.
type subject struct {
	container id.Container
	readers   []*reader
	watch     int // 0 until its folder is watched
}

type reader struct {
	subject *subject
	changed chan struct{}
	blind   bool // its folder cannot be watched, so it has to keep looking
}

func newWatcher() *watcher {
	w := &watcher{subjects: map[id.Container]*subject{}, watches: map[int]*subject{}}
	w.notifier = newNotifier(func(watch int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watches[watch].wake()
	})
	return w
}

func (w *watcher) subscribe(container id.Container) *reader {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.subjects[container]
	if s == nil {
		s = &subject{container: container}
		w.subjects[container] = s
	}
	r := &reader{subject: s, changed: make(chan struct{}, 1)}
	s.readers = append(s.readers, r)
	return r
}

func (w *watcher) unsubscribe(r *reader) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := r.subject
	if s.readers = slices.DeleteFunc(s.readers, func(other *reader) bool { return other == r }); len(s.readers) > 0 {
		return
	}
	delete(w.subjects, s.container)
	if s.watch != 0 {
		delete(w.watches, s.watch)
		w.notifier.remove(s.watch)
	}
}

// watch has writes in the reader's folder wake it, if the folder exists by now.
func (w *watcher) watch(r *reader, dirs []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := r.subject
	for i := 0; i < len(dirs) && s.watch == 0 && !r.blind; i++ {
		watch, err := w.notifier.add(filepath.Join(dirs[i], s.container.App().String(), s.container.String()))
		if err == nil {
			s.watch, w.watches[watch] = watch, s
		}
		r.blind = err != nil && !errors.Is(err, fs.ErrNotExist)
	}
}

func (w *watcher) wake(container id.Container) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subjects[container].wake()
}

func (s *subject) wake() {
	if s == nil {
		return
	}
	for _, r := range s.readers {
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
}
