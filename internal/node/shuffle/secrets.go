package shuffle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

const (
	format         = 1
	maxSecretBytes = 1 << 10
	draftName      = "draft"
)

// job is the file named after an application. Like a container's record it is
// never synced: after a crash of the machine, the job's maps run again.
type job struct {
	Format int    `json:"format"`
	User   string `json:"user"`
	Secret []byte `json:"secret"`
}

// Admit takes an application's secret from the service data of one of its containers.
func (s *Server) Admit(app id.App, user string, serviceData []byte) error {
	secret, err := shuffle.Secret(serviceData)
	if err != nil {
		return fmt.Errorf("%s: %w", shuffle.Service, err)
	} else if len(secret) > maxSecretBytes {
		return fmt.Errorf("%s: the job's secret has %d bytes, and the most is %d", shuffle.Service, len(secret), maxSecretBytes)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if known, _ := s.job(app); bytes.Equal(known.Secret, secret) {
		return nil
	}
	j, draft := job{Format: format, User: user, Secret: bytes.Clone(secret)}, filepath.Join(s.dir, draftName)
	text, _ := json.Marshal(j) // it holds only numbers and text
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, filepath.Join(s.dir, app.String())); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[app] = j
	return nil
}

// Forget drops an application's secret, if it has one.
func (s *Server) Forget(app id.App) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	delete(s.jobs, app)
	s.mu.Unlock()
	if err := os.Remove(filepath.Join(s.dir, app.String())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Users returns the user of each application that has a secret.
func (s *Server) Users() map[id.App]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	users := make(map[id.App]string, len(s.jobs))
	for app, j := range s.jobs {
		users[app] = j.User
	}
	return users
}

func (s *Server) job(app id.App) (job, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j, ok := s.jobs[app]
	return j, ok
}

// recover leaves a damaged file as it is. It costs only its own job's outputs.
func (s *Server) recover() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		app, err := id.ParseApp(entry.Name())
		if err != nil {
			continue
		}
		path := filepath.Join(s.dir, entry.Name())
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var j job
		switch err := json.Unmarshal(text, &j); {
		case j.Format > format:
			return fmt.Errorf("%s has format %d, and this Bobbin reads up to %d: run the newer Bobbin that wrote it", path, j.Format, format)
		case err != nil || j.Format < 1 || len(j.Secret) == 0:
			s.log.Warn("a job's shuffle secret is damaged, so its maps here will run again: remove the file", "file", path)
		default:
			s.jobs[app] = j
		}
	}
	return nil
}
