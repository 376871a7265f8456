const data = JSON.parse($("data").textContent);
const stage = new Stage($("stage"));
const map = new AnswerMap(stage, data.map);

stage.show(data.picture, data.size);
stage.sharpen(data.closeUps);
$("detail").append(make("div", {}, map.tables()));
map.paint([], {}, [], true);
