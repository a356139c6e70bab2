package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func newLogs() *cobra.Command {
	return asYarn(&cobra.Command{
		Use:   "logs",
		Short: "Print the logs of an application, running or ended",
		Example: `  bobbin logs -applicationId application_1700000000000_0007
  bobbin logs -containerId container_1700000000000_0007_01_000002 -log_files stderr`,
	},
		option{name: "applicationId", value: "ID", help: "print an application's logs", do: printLogs, with: []string{"containerId", "log_files"}},
		option{name: "containerId", value: "ID", help: "print only one container's", do: printLogs, with: []string{"log_files"}},
		option{name: "log_files", value: "NAME,...", help: "print only the files with these names"},
	)
}

// logJSON is a piece of a log file. There is a line for each, so that no file
// need fit in memory.
type logJSON struct {
	Container client.ContainerID `json:"containerId"`
	Node      string             `json:"nodeId"`
	File      string             `json:"fileName"`
	Offset    int64              `json:"offset"`
	Data      []byte             `json:"data"`
}

func printLogs(c *yarnCall) error {
	app, only, err := c.logSubject()
	if err != nil {
		return err
	}
	cluster, err := client.Open(client.Config{ConfDir: c.value(confFlag)})
	if err != nil {
		return err
	}
	defer cluster.Close()
	var unlisted, unread error
	found, names := false, c.list("log_files")
	for logs, err := range cluster.Logs(c.ctx, client.AppID(app.String())) {
		if unlisted = errors.Join(unlisted, err); err != nil || only != "" && logs.ID != only {
			continue
		}
		for _, file := range logs.Files {
			if len(names) == 0 || slices.Contains(names, file.Name) || slices.Contains(names, "ALL") {
				found, unread = true, errors.Join(unread, c.printLog(cluster, logs, file))
			}
		}
		if c.out.Flush() != nil {
			return nil // the caller's own Flush reports it
		}
	}
	switch {
	case found && only != "":
		return unread // the other nodes do not matter
	case !found && unlisted == nil:
		return fmt.Errorf("no node has such logs of %v: no container has started, or its logs have been removed", app)
	default:
		return errors.Join(unlisted, unread)
	}
}

// logSubject returns the application, and the container if only one is wanted.
func (c *yarnCall) logSubject() (id.App, client.ContainerID, error) {
	app, err := c.app("applicationId")
	if !c.has("containerId") || c.has("applicationId") && err != nil {
		return app, "", err
	}
	container, err := id.ParseContainer(c.value("containerId"))
	if err == nil && c.has("applicationId") && container.App() != app {
		err = fmt.Errorf("%v is not a container of %v", container, app)
	}
	return container.App(), client.ContainerID(container.String()), err
}

func (c *yarnCall) printLog(cluster *client.Client, logs client.ContainerLogs, file client.LogFile) error {
	heading := fmt.Sprintf("Container: %s on %s", logs.ID, logs.Node)
	c.printf("%s\nLogAggregationType: LOCAL\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%d\nLogContents:\n",
		heading, strings.Repeat("=", len(heading)), file.Name, file.Modified.Format("Mon Jan 02 15:04:05 -0700 2006"), file.SizeBytes)
	var err error
	if file.SizeBytes > 0 {
		w := &logWriter{call: c, piece: logJSON{Container: logs.ID, Node: logs.Node, File: file.Name}, sizeBytes: file.SizeBytes, terminal: term.IsTerminal(int(os.Stdout.Fd()))}
		if err = cluster.CopyLogs(c.ctx, client.LogCopy{Container: logs.Container, Files: map[string]io.Writer{file.Name: w}}); errors.Is(err, errListedSize) {
			err = nil
		}
	}
	end := "End of LogType:" + file.Name
	if !logs.Ended {
		end += ".This log file belongs to a running container (" + string(logs.ID) + ") and so may not be complete."
	}
	c.printf("\n%s\n%s\n\n", end, strings.Repeat("*", len(end)+50))
	return err
}

// errListedSize ends the copy of a file at the size that it had when it was
// listed, or a container that never stops writing would keep us forever.
var errListedSize = errors.New("the listed size is reached")

type logWriter struct {
	call      *yarnCall
	piece     logJSON
	sizeBytes int64
	terminal  bool // which is shown text, where a file or a pipe gets the bytes
}

func (w *logWriter) Write(p []byte) (int, error) {
	w.piece.Data = p[:min(int64(len(p)), w.sizeBytes-w.piece.Offset)]
	var err error
	switch c := w.call; {
	case c.has("json"):
		err = json.NewEncoder(c.out).Encode(w.piece)
	case w.terminal:
		_, err = c.out.WriteString(text.Block(string(w.piece.Data)))
	default:
		_, err = c.out.Write(w.piece.Data)
	}
	if w.piece.Offset += int64(len(w.piece.Data)); err == nil && w.piece.Offset == w.sizeBytes {
		err = errListedSize
	}
	return len(w.piece.Data), err
}
