package local

import (
	"log/slog"
	"os"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// LogWarnings logs what is amiss in a configuration that has loaded.
func LogWarnings(log *slog.Logger, config *conf.Config) {
	for _, w := range config.Warnings() {
		log.Warn(w.String())
	}
}

// logFile is a log that is moved aside when it is full, in place of the one
// moved aside before. A slog handler makes its writes one at a time.
type logFile struct {
	file      *os.File
	sizeBytes int64
}

const maxLogBytes = 32 << 20

func openLog(path string) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	l := &logFile{file: file}
	if info, err := file.Stat(); err == nil {
		l.sizeBytes = info.Size()
	}
	return l, nil
}

func (l *logFile) Write(p []byte) (int, error) {
	if path := l.file.Name(); l.sizeBytes > maxLogBytes && os.Rename(path, path+".1") == nil {
		if fresh, err := openLog(path); err == nil {
			l.file.Close()
			*l = *fresh
		}
	}
	l.sizeBytes += int64(len(p))
	return l.file.Write(p)
}

func (l *logFile) Close() error { return l.file.Close() }
