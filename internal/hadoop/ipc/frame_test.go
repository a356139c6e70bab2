package ipc

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
)

func frameOf(t testing.TB, messages ...proto.Message) []byte {
	var b bytes.Buffer
	if err := writeFrame(&b, messages...); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func opening(t testing.TB) []byte {
	return append([]byte("hrpc\x09\x00\x00"), frameOf(t, requestHeader(contextID, []byte{}), new(ipcpb.IpcConnectionContext))...)
}

func echoFrame(t testing.TB) []byte {
	return frameOf(t, requestHeader(1, []byte{}),
		&ipcpb.RequestHeader{MethodName: &echo.Name, DeclaringClassProtocolName: &echo.Protocol, ClientProtocolVersion: new(uint64(1))}, new(note))
}

// javaNegotiate is what Hadoop's client sends first when it holds any token.
func javaNegotiate() []byte {
	frame, _ := hex.DecodeString("0000000e" + "0a0802100018412200280102" + "1001")
	return append([]byte("hrpc\x09\x00\xdf"), frame...)
}

// converse sends bytes to a server and returns its first n answers.
func converse(t *testing.T, s *testServer, sent []byte, n int) (headers []*ipcpb.RpcResponseHeader) {
	socket := s.pipe()
	defer socket.Close()
	go socket.Write(sent) //nolint:errcheck // the server may hang up first
	conn := clientConn{in: bufio.NewReader(socket)}
	for range n {
		header, _, err := conn.readAnswer(defaultMaxFrameBytes)
		if err != nil {
			t.Fatal(err)
		}
		headers = append(headers, header)
	}
	return headers
}

func TestChoiceOfSimpleGetsNoAnswer(t *testing.T) {
	s := newTestServer(t, ServerOptions{Password: func([]byte) ([]byte, error) { return nil, errors.New("unused") }})
	choice := &ipcpb.RpcSasl{State: ipcpb.RpcSasl_INITIATE.Enum(), Auths: []*ipcpb.RpcSasl_SaslAuth{{Method: new("SIMPLE"), Mechanism: new("")}}}
	sent := bytes.Join([][]byte{javaNegotiate(), frameOf(t, requestHeader(saslID, []byte{}), choice), opening(t)[7:], echoFrame(t)}, nil)
	if got := converse(t, s, sent, 2); int32(got[0].GetCallId()) != saslID || got[1].GetCallId() != 1 {
		t.Errorf("got %v", got)
	}
}

func TestMalformedInputIsExplained(t *testing.T) {
	s := newTestServer(t, ServerOptions{})
	for want, sent := range map[string]string{
		"speaks Hadoop IPC":           "SSH-2.0-OpenSSH\r\n",
		"IPC version 4":               "hrpc\x04\x00\x00",
		"authentication protocol 7":   "hrpc\x09\x00\x07",
		"over the limit of 32768":     "hrpc\x09\x00\x00\x00\x01\x00\x00",
		"expects the call id -3":      "hrpc\x09\x00\x00" + string(echoFrame(t)),
		"over the limit of 134217728": string(opening(t)) + "\xff\xff\xff\xff",
		"cut short":                   string(opening(t)) + "\x00\x00\x00\x02\x09\x00",
		"no call id":                  string(opening(t)) + "\x00\x00\x00\x01\x00",
		"no meaning":                  string(opening(t)) + string(opening(t)[7:]),
	} {
		if got := converse(t, s, []byte(sent), 1)[0]; got.GetStatus() != ipcpb.RpcResponseHeader_FATAL || !strings.Contains(got.GetErrorMsg(), want) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}

func TestBrowserIsToldWhereToGo(t *testing.T) {
	resp, err := http.Get("http://" + serve(t, ServerOptions{}).address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, err := io.ReadAll(resp.Body); err != nil || !strings.Contains(string(body), "yarn.resourcemanager.webapp.address") {
		t.Errorf("got %q, %v", body, err)
	}
}

// watchedReader notes the largest buffer that it is asked to fill.
type watchedReader struct {
	io.Reader
	largest int
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.largest = max(r.largest, cap(p))
	return r.Reader.Read(p)
}

func TestClaimedLengthIsNotAllocated(t *testing.T) {
	const arrived = 10_000
	r := &watchedReader{Reader: strings.NewReader("\x07\xff\xff\xff" + strings.Repeat("x", arrived))}
	if _, err := readFrame(bufio.NewReaderSize(r, readBufferBytes), defaultMaxFrameBytes); err == nil || r.largest > 5*arrived {
		t.Errorf("got %v, with a buffer of %d bytes", err, r.largest)
	}
}

// FuzzServer holds that no input stops the server or outlives its connection.
func FuzzServer(f *testing.F) {
	f.Add(append(opening(f), echoFrame(f)...))
	f.Add(append(javaNegotiate(), frameOf(f, requestHeader(saslID, []byte{}), &ipcpb.RpcSasl{
		State: ipcpb.RpcSasl_INITIATE.Enum(), Token: []byte(`username="AA=="`),
		Auths: []*ipcpb.RpcSasl_SaslAuth{{Method: new(methodToken), Mechanism: new("")}},
	})...))
	f.Fuzz(func(t *testing.T, sent []byte) {
		s := newTestServer(t, ServerOptions{Password: func([]byte) ([]byte, error) { return []byte("secret"), nil }})
		socket := s.pipe()
		go io.Copy(io.Discard, socket) //nolint:errcheck // it ends with the socket
		_, _ = socket.Write(sent)
		socket.Close()
		mustEcho(t, s.client(t, nil), "alive")
	})
}

// FuzzParseRequest holds the hand-written parser to the generated one.
func FuzzParseRequest(f *testing.F) {
	f.Add(echoFrame(f)[lengthBytes:])
	f.Fuzz(func(t *testing.T, frame []byte) {
		req, err := parseRequest(frame)
		var header ipcpb.RpcRequestHeader
		if _, generatedErr := decodePart(frame, &header); err == nil && generatedErr == nil && req.id != header.GetCallId() {
			t.Errorf("call id %d, want %d", req.id, header.GetCallId())
		}
	})
}
