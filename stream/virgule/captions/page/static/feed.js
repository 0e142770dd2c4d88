// The connection to the server, and what both views share. Words and names only ever become text nodes.

const RETRY_MS = 1000;
const SILENCE_MS = 10000; // The server gives a sign of life every three seconds.

export const parameters = new URLSearchParams(location.search);

// `view` is "list" or "overlay". The first stream that the server gives goes into the address, so that
// neither a reconnection nor a reload can bring another.
export function follow(view, { onNews, onConnection = () => {} }) {
  function connect() {
    const url = new URL(`feed?${view}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    if (parameters.has("stream")) url.searchParams.set("stream", parameters.get("stream"));
    const socket = new WebSocket(url);
    let watchdog = setTimeout(reconnect, SILENCE_MS);

    function reconnect() {
      clearTimeout(watchdog);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
      onConnection(false);
      setTimeout(connect, RETRY_MS);
    }

    socket.onopen = () => onConnection(true);
    socket.onclose = reconnect;
    socket.onmessage = (event) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(reconnect, SILENCE_MS);
      const news = JSON.parse(event.data);
      if (news.begin && !parameters.has("stream")) {
        parameters.set("stream", news.begin.name);
        history.replaceState(null, "", `?${parameters}`);
      }
      onNews(news);
    };
  }

  connect();
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}
