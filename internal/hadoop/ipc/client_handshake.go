package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/sasl"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var errNoHandshake = fmt.Errorf("no answer in %v", handshakeTimeout)

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Control: boundRetransmission}).DialContext(ctx, "tcp", address)
}

// dial returns a connection that is ready for calls.
func (c *Client) dial(caller context.Context, protocolName string) (*clientConn, error) {
	ctx, cancel := context.WithTimeoutCause(caller, handshakeTimeout, errNoHandshake)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	conn := &clientConn{clientID: c.id[:], writing: make(chan struct{}, 1), waiting: map[int32]chan<- answer{}, ended: make(chan struct{})}
	socket, err := c.dialSocket(ctx, c.address)
	if err == nil {
		keep := context.AfterFunc(ctx, func() { socket.Close() })
		if conn.socket = socket; c.options.Secure != nil {
			conn.socket, err = c.options.Secure(ctx, socket)
		}
		if err == nil {
			conn.in = bufio.NewReaderSize(conn.socket, readBufferBytes)
			err = conn.handshake(c.options, protocolName)
		}
		if keep() && err == nil {
			conn.schedulePing()
			return conn, nil
		}
		socket.Close()
	}
	switch {
	case c.ctx.Err() != nil:
		return nil, ErrClosed
	case caller.Err() != nil:
		return nil, caller.Err()
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, err
}

func (c *clientConn) handshake(o ClientOptions, protocolName string) error {
	auth := byte(authNone)
	if o.Token != nil {
		auth = authSASL
	}
	_, err := c.socket.Write(append([]byte(magic), version, 0, auth))
	proven := false
	if err == nil && o.Token != nil {
		proven, err = c.authenticate(o.Token)
	}
	if err != nil {
		return err
	}
	connection := &ipcpb.IpcConnectionContext{Protocol: &protocolName}
	if o.RealUser != "" {
		connection.UserInfo = &ipcpb.UserInformation{EffectiveUser: &o.User, RealUser: &o.RealUser}
	} else if !proven {
		connection.UserInfo = &ipcpb.UserInformation{EffectiveUser: &o.User}
	}
	return writeFrame(c.socket, requestHeader(contextID, c.clientID), connection)
}

// authenticate reports whether the server took the token. One that takes none
// lets the client in under its user name.
func (c *clientConn) authenticate(token *yarnpb.Token) (proven bool, err error) {
	offer, err := c.askSASL(&ipcpb.RpcSasl{State: ipcpb.RpcSasl_NEGOTIATE.Enum()})
	if err != nil || offer.GetState() == ipcpb.RpcSasl_SUCCESS {
		return false, err
	}
	for _, auth := range offer.Auths {
		if auth.GetMethod() == methodToken && auth.GetMechanism() == sasl.Mechanism {
			return true, c.prove(token, auth)
		}
	}
	for _, auth := range offer.Auths {
		if auth.GetMethod() == methodSimple {
			return false, c.sendSASL(&ipcpb.RpcSasl{State: ipcpb.RpcSasl_INITIATE.Enum(), Auths: []*ipcpb.RpcSasl_SaslAuth{auth}})
		}
	}
	return false, protocol.Refuse(protocol.ErrDenied, "the server takes neither tokens nor simple authentication, and Kerberos is not supported")
}

func (c *clientConn) prove(token *yarnpb.Token, auth *ipcpb.RpcSasl_SaslAuth) error {
	digest, response, err := sasl.Respond(auth.Challenge, auth.GetProtocol()+"/"+auth.GetServerId(), token.Identifier, token.Password)
	if err != nil {
		return protocol.Refuse(protocol.ErrDenied, "%v", err)
	}
	auth.Challenge = nil // Hadoop compares the choice with its offer, less the challenge
	verdict, err := c.askSASL(&ipcpb.RpcSasl{State: ipcpb.RpcSasl_INITIATE.Enum(), Token: response, Auths: []*ipcpb.RpcSasl_SaslAuth{auth}})
	if err != nil {
		return err
	}
	if err := digest.Verify(verdict.Token); err != nil {
		return protocol.Refuse(protocol.ErrBadToken, "%v", err)
	}
	return nil
}

func (c *clientConn) sendSASL(step *ipcpb.RpcSasl) error {
	return writeFrame(c.socket, requestHeader(saslID, []byte{}), step)
}

func (c *clientConn) askSASL(step *ipcpb.RpcSasl) (*ipcpb.RpcSasl, error) {
	if err := c.sendSASL(step); err != nil {
		return nil, err
	}
	header, body, err := c.readAnswer(maxHandshakeFrameBytes)
	switch {
	case errors.Is(err, errMalformed):
		return nil, fmt.Errorf("the server does not seem to speak Hadoop IPC: %w", err)
	case err != nil:
		return nil, err
	case header.GetStatus() != ipcpb.RpcResponseHeader_SUCCESS:
		return nil, exceptionIn(header)
	}
	reply := new(ipcpb.RpcSasl)
	_, err = decodePart(body, reply)
	return reply, err
}
