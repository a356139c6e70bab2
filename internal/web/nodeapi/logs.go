package nodeapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type logsBody struct {
	Info struct {
		Files           []logFileInfo `json:"containerLogInfo,omitempty"`
		AggregationType string        `json:"logAggregationType"`
		ContainerID     string        `json:"containerId"`
		NodeID          string        `json:"nodeId"`
	} `json:"containerLogsInfo"`
}

type logFileInfo struct {
	Name     string `json:"fileName"`
	Size     string `json:"fileSize"`
	Modified string `json:"lastModifiedTime"`
}

func newLogFileInfo(f protocol.LogFile) logFileInfo {
	return logFileInfo{f.Name, strconv.FormatInt(f.SizeBytes, 10), f.Modified.Format(time.RubyDate)}
}

func (n Node) logs(r *http.Request) (protocol.ContainerLogs, error) {
	container, err := n.viewed(r)
	if err != nil {
		return protocol.ContainerLogs{}, err
	}
	logs, found := n.Logs.Describe(container)
	if !found {
		return logs, rest.NotFound("this node has no logs of %v", container)
	}
	return logs, nil
}

func (n Node) logFiles(r *http.Request) (body logsBody, _ error) {
	logs, err := n.logs(r)
	info := &body.Info
	info.Files, info.AggregationType = wire.Each(logs.Files, newLogFileInfo), "LOCAL"
	info.ContainerID, info.NodeID = logs.Container.String(), n.Survey().Node.String()
	return body, err
}

// logFile frames a log as Hadoop does, since `yarn logs` prints the answer as it is.
func (n Node) logFile(r *http.Request) (rest.Text, error) {
	size, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("size"), strconv.Itoa(math.MaxInt)), 10, 64)
	if err != nil {
		return nil, rest.BadRequest("size must be a number of bytes: from the start, or if negative from the end")
	}
	logs, err := n.logs(r)
	i := slices.IndexFunc(logs.Files, func(f protocol.LogFile) bool { return f.Name == r.PathValue("file") })
	if i < 0 {
		return nil, cmp.Or(err, rest.NotFound("%v has no log named %q", logs.Container, r.PathValue("file")))
	}
	file := newLogFileInfo(logs.Files[i])
	return func(w http.ResponseWriter) error {
		title := fmt.Sprintf("Container: %v on %v", logs.Container, n.Survey().Node)
		fmt.Fprintf(w, "%s\nLogAggregationType: LOCAL\n%s\nLogType:%s\nLogLastModifiedTime:%s\nLogLength:%s\nLogContents:\n",
			title, strings.Repeat("=", len(title)), file.Name, file.Modified, file.Size)
		to := io.Writer(w)
		if size >= 0 {
			to = &head{w, size}
		}
		if err := n.Logs.Copy(to, logs.Container, file.Name, min(size, 0)); err != nil && !errors.Is(err, errEnough) {
			return err
		}
		end, note := "End of LogType:"+file.Name+".", ""
		if !logs.Ended {
			note = fmt.Sprintf("This log file belongs to a running container (%v) and so may not be complete.", logs.Container)
		}
		_, err := fmt.Fprintf(w, "%s%s\n%s\n\n", end, note, strings.Repeat("*", len(end)+49))
		return err
	}, nil
}

var errEnough = errors.New("the wanted bytes have been written")

// head passes on the first bytes that it is given.
type head struct {
	to        io.Writer
	leftBytes int64
}

func (h *head) Write(p []byte) (int, error) {
	n, err := h.to.Write(p[:min(int64(len(p)), h.leftBytes)])
	if h.leftBytes -= int64(n); err == nil && n < len(p) {
		err = errEnough
	}
	return n, err
}
