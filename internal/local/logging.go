package local

import (
	"io"
	"log/slog"
)

// Logging says how daemons log. Its zero value is text, from the level INFO up.
type Logging struct {
	JSON  bool
	Level slog.Level
}

// To returns a log that writes a line for each event.
func (l Logging) To(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.Level}
	if l.JSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
