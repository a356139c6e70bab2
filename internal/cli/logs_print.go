package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logfetch"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const logTimeLayout = "Mon Jan 02 15:04:05 -0700 2006"

// logJSON is a line of JSON. There is one for each piece of a file, so that no file need fit in memory.
type logJSON struct {
	Container    string `json:"containerId,omitempty"`
	Node         string `json:"nodeId"`
	File         string `json:"fileName,omitempty"`
	SizeBytes    *int64 `json:"fileSize,omitempty"`
	Offset       *int64 `json:"offset,omitempty"`
	DroppedBytes int64  `json:"droppedBytes,omitempty"`
	Data         []byte `json:"data,omitempty"`
}

func (c *yarnCall) printLogJSON(line logJSON) error {
	if !c.has("json") {
		return nil
	}
	return json.NewEncoder(c.out).Encode(line)
}

// printContents prints a log's bytes, or text if a terminal would act on them.
func (c *yarnCall) printContents(log logfetch.Log) error {
	terminal := !c.has("out") && term.IsTerminal(int(os.Stdout.Fd()))
	return log.Read(func(piece logfetch.Piece) (err error) {
		if c.has("json") {
			return c.printLogJSON(logJSON{
				Container: log.Container.String(), Node: log.Node.String(), File: log.Name, Offset: &piece.Offset, DroppedBytes: piece.DroppedBytes, Data: piece.Data,
			})
		}
		if piece.DroppedBytes > 0 {
			c.printf("%s", paragraph(protocol.GapNotice(piece.DroppedBytes)))
		}
		if terminal {
			_, err = c.out.WriteString(text.Block(string(piece.Data)))
		} else {
			_, err = c.out.Write(piece.Data)
		}
		return err
	})
}

func logHeading(log logfetch.Log) string {
	return fmt.Sprintf("Container: %v on %v", log.Container, log.Node)
}

func logKind(log logfetch.Log) string {
	if log.Archived {
		return "AGGREGATED"
	}
	return "LOCAL"
}

// logPrinter prints each file as `yarn logs` does.
type logPrinter struct {
	call *yarnCall

	// With -out, each container has a file.
	file    *os.File
	current id.Container
	toFile  yarnCall
	begun   map[id.Container]bool
}

func (p *logPrinter) Show(log logfetch.Log) error {
	c, err := p.destination(log)
	if err != nil {
		return err
	}
	heading := logHeading(log)
	c.printf("%s\nLogAggregationType: %s\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		heading, logKind(log), strings.Repeat("=", len(heading)), log.Name, log.Modified.Format(logTimeLayout), log.SizeBytes)
	err = c.printContents(log)
	end := "End of LogType:" + log.Name
	if log.Running {
		end += fmt.Sprintf(".This log file belongs to a running container (%v) and so may not be complete.", log.Container)
	}
	c.printf("\n%s\n%s\n\n", end, strings.Repeat("*", len(end)+50))
	return err
}

func (p *logPrinter) destination(log logfetch.Log) (*yarnCall, error) {
	if !p.call.has("out") {
		return p.call, nil
	} else if p.file != nil && p.current == log.Container {
		return &p.toFile, nil
	}
	dir := filepath.Join(p.call.value("out"), strings.NewReplacer(":", "_", "/", "_").Replace(log.Node.String()))
	if err := errors.Join(p.close(), os.MkdirAll(dir, 0o777)); err != nil {
		return nil, err
	}
	mode := os.O_TRUNC
	if p.begun[log.Container] { // in an earlier part of the archive
		mode = os.O_APPEND
	}
	file, err := os.OpenFile(filepath.Join(dir, log.Container.String()), os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return nil, err
	}
	p.file, p.current, p.begun[log.Container] = file, log.Container, true
	p.toFile = *p.call
	p.toFile.out = bufio.NewWriter(file)
	return &p.toFile, nil
}

func (p *logPrinter) close() error {
	if p.file == nil {
		return nil
	}
	defer func() { p.file = nil }()
	return errors.Join(p.toFile.out.Flush(), p.file.Close())
}

// logFollower prints what is new, and names each file that it turns to, as tail does.
type logFollower struct {
	call    *yarnCall
	current string
}

func (f *logFollower) Show(log logfetch.Log) error {
	if name := fmt.Sprintf("%v on %v: %s", log.Container, log.Node, log.Name); name != f.current && log.SizeBytes > 0 {
		if f.current != "" {
			f.call.printf("\n")
		}
		f.call.printf("==> %s <==\n", name)
		f.current = name
	}
	return errors.Join(f.call.printContents(log), f.call.out.Flush())
}

// logLister lists nodes, containers or files.
type logLister struct {
	call  *yarnCall
	ended bool
	seen  map[string]bool
	last  id.Container
}

func (l *logLister) Show(log logfetch.Log) error {
	const row = "%30v\t%30v\t%30s\t%30s\n"
	c, heading := l.call, logHeading(log)
	line := logJSON{Container: log.Container.String(), Node: log.Node.String()}
	switch {
	case c.has("list_nodes"):
		if !l.first(line.Node) {
			return nil
		}
		c.printf("%s\n", line.Node)
		line.Container = ""
	case c.has("show_application_log_info"):
		if len(l.seen) == 0 {
			c.printf("Application State: %s\n", map[bool]string{false: "Running.", true: "Completed."}[l.ended])
		}
		if !l.first(line.Container) {
			return nil
		}
		c.printf("%s\n", heading)
	default:
		if l.last != log.Container {
			c.printf("%s\n%s\n"+row+"%s\n", heading, strings.Repeat("=", len(heading)),
				"LogFile", "LogLength", "LastModificationTime", "LogAggregationType", strings.Repeat("=", 2*len(heading)))
		}
		c.printf(row, log.Name, log.SizeBytes, log.Modified.Format(logTimeLayout), logKind(log))
		l.last, line.File, line.SizeBytes, line.DroppedBytes = log.Container, log.Name, &log.SizeBytes, log.DroppedBytes
	}
	return c.printLogJSON(line)
}

func (l *logLister) first(name string) bool {
	defer func() { l.seen[name] = true }()
	return !l.seen[name]
}
