package ipc

import (
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/exception"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/sasl"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Hadoop's names for the ways to authenticate.
const (
	methodToken  = "TOKEN"
	methodSimple = "SIMPLE"
)

var errHTTP = errors.New("an HTTP request on an IPC port")

const httpAnswer = "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n" +
	"This port speaks Hadoop IPC, not HTTP. Bobbin's web pages and REST API are at the address in\n" +
	"yarn.resourcemanager.webapp.address, on port 8088 by default.\n"

// handshake reads everything before the first call, and fills in c.caller.
func (c *serverConn) handshake() error {
	if err := c.socket.SetDeadline(time.Now().Add(c.server.options.HandshakeTimeout)); err != nil {
		return err
	}
	wantsSASL, err := c.readPreamble()
	if err == nil && wantsSASL {
		err = c.authenticate()
	}
	if err != nil {
		return err
	}
	var connection ipcpb.IpcConnectionContext
	if err := c.expect(contextID, &connection); err != nil {
		return err
	}
	// Under a token a name counts only as that of a user for whom its holder acts.
	if names := connection.GetUserInfo(); c.caller.Token == nil || names.GetRealUser() != "" {
		c.caller.User, c.caller.RealUser = names.GetEffectiveUser(), names.GetRealUser()
	}
	if err := c.admit(); err != nil {
		return unauthorized(err)
	}
	return nil
}

func (c *serverConn) admit() (err error) {
	o := &c.server.options
	if o.Guard != nil {
		admitted, vet, err := o.Guard.Admit(c.ctx, c.socket, c.caller)
		if err != nil {
			return err
		}
		c.caller, c.vet = admitted, vet
	} else if c.caller.Token != nil {
		c.caller.User, c.caller.RealUser = "", ""
	}
	if o.Shared {
		c.turns = make(turns, connectionTurns)
		if c.share, err = c.server.shares.join(c.caller); err != nil {
			return c.refuse(err)
		}
	}
	return nil
}

// refuse tells the guard of a refusal that is not its own.
func (c *serverConn) refuse(err error) error {
	if guard := c.server.options.Guard; guard != nil {
		guard.Refused(c.caller, err)
	}
	return err
}

func unauthorized(err error) *failure {
	cause, ok := errors.AsType[protocol.Cause](err)
	if !ok {
		cause = protocol.ErrBadToken
	}
	return fail(ipcpb.RpcResponseHeader_FATAL_UNAUTHORIZED, exception.Class(cause), "%v", err)
}

func (c *serverConn) readPreamble() (wantsSASL bool, err error) {
	var preamble [len(magic) + 3]byte
	if _, err := io.ReadFull(c.in, preamble[:]); err != nil {
		return false, err
	}
	opening, spoken, auth := string(preamble[:len(magic)]), preamble[len(magic)], preamble[len(magic)+2]
	switch {
	case opening == "GET " || opening == "HEAD" || opening == "POST" || opening == "PUT ":
		_, _ = io.WriteString(c.socket, httpAnswer) // the connection ends either way
		return false, errHTTP
	case opening != magic:
		return false, fmt.Errorf("%w: this port speaks Hadoop IPC", errMalformed)
	case spoken != version:
		return false, fail(ipcpb.RpcResponseHeader_FATAL_VERSION_MISMATCH, classVersionMismatch,
			"the client speaks IPC version %d and the server %d: use a client of Hadoop 2.2 or later", spoken, version)
	case auth != authNone && auth != authSASL:
		return false, fmt.Errorf("%w: unknown authentication protocol %d", errMalformed, auth)
	}
	return auth == authSASL, nil
}

// expect reads the next frame of the handshake into m.
func (c *serverConn) expect(id int32, m proto.Message) error {
	frame, err := readFrame(c.in, maxHandshakeFrameBytes)
	if err != nil {
		return err
	}
	req, err := parseRequest(frame)
	if err != nil {
		return err
	}
	if req.id != id {
		return fmt.Errorf("%w: the handshake expects the call id %d here, not %d", errMalformed, id, req.id)
	}
	if err := proto.Unmarshal(req.body, m); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return nil
}

func (c *serverConn) authenticate() error {
	var step ipcpb.RpcSasl
	if err := c.expect(saslID, &step); err != nil {
		return err
	}
	password := c.server.options.Password
	if password == nil {
		return c.sendSASL(&ipcpb.RpcSasl{State: ipcpb.RpcSasl_SUCCESS.Enum()})
	}

	// A Java client that holds any token at all starts SASL, so SIMPLE is on
	// offer for those whose tokens are meant for other servers.
	digest := sasl.NewServer()
	err := c.sendSASL(&ipcpb.RpcSasl{State: ipcpb.RpcSasl_NEGOTIATE.Enum(), Auths: []*ipcpb.RpcSasl_SaslAuth{
		{Method: new(methodToken), Mechanism: new(sasl.Mechanism), Protocol: new(""), ServerId: new(sasl.Realm), Challenge: digest.Challenge()},
		{Method: new(methodSimple), Mechanism: new("")},
	}})
	if err == nil {
		err = c.expect(saslID, &step)
	}
	if err != nil {
		return err
	}
	if step.GetState() != ipcpb.RpcSasl_INITIATE || len(step.Auths) != 1 {
		return fmt.Errorf("%w: the client did not choose one way to authenticate", errMalformed)
	}
	switch method := step.Auths[0].GetMethod(); method {
	case methodSimple:
		return nil // the client expects no answer
	case methodToken:
		identifier, proof, err := digest.Verify(step.Token, password)
		if err != nil {
			return unauthorized(c.refuse(fmt.Errorf("authentication failed: %w", err)))
		}
		c.caller.Token = identifier
		return c.sendSASL(&ipcpb.RpcSasl{State: ipcpb.RpcSasl_SUCCESS.Enum(), Token: proof})
	default:
		return unauthorized(c.refuse(protocol.Refuse(protocol.ErrDenied, "%.20q is not offered: use a token or simple authentication", method)))
	}
}

func (c *serverConn) sendSASL(step *ipcpb.RpcSasl) error {
	return writeFrame(c.socket, responseHeader(saslID, ipcpb.RpcResponseHeader_SUCCESS), step)
}
