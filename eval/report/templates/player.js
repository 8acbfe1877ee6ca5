// The player floats over the page, so that it is in the window wherever the timeline is.
const [dock, player, lost] = ["dock", "player", "lost"].map(byId);
let playing; // the video that it has loaded

// `near` is the point of the window to keep clear.
function play(video, time, near) {
  if (!video.link) return;
  const low = near.y > 0.55 * innerHeight;
  dock.classList.toggle("top", low && innerWidth < 900);
  dock.classList.toggle("left", low && near.x > innerWidth / 2);
  dock.hidden = false;
  player.onloadedmetadata = () => {
    player.currentTime = Math.max(time, 0);
    player.play().catch(() => {}); // the player's error handler says why
  };
  if (playing === video && player.readyState) player.onloadedmetadata();
  else load(video);
}

function load(video) {
  playing = video;
  [player.hidden, lost.hidden] = [false, true];
  player.src = video.chosenFile ?? video.link;
}

function closePlayer() {
  player.pause();
  dock.hidden = true;
}

player.onerror = () => {
  [player.hidden, lost.hidden] = [true, false];
  lost.firstChild.textContent = playing.chosenFile
    ? "This browser cannot play that file. It can play H.264 in MP4."
    : `The video cannot be played. The report looks for it at ${decodeURIComponent(playing.link)}, ` +
      "starting from the folder that the report is in, so either one of them has moved or this " +
      "browser lacks the format. It can play H.264 in MP4.";
};
lost.querySelector("input").onchange = ({ target }) => {
  playing.chosenFile = URL.createObjectURL(target.files[0]);
  target.value = "";
  load(playing);
};
byId("close").onclick = closePlayer;
window.addEventListener("keydown", (event) => event.key === "Escape" && closePlayer());
